package testenv

import "reflect"

// With returns a copy of the struct that an interface holds, with one field set. A struct that lacks the field is
// returned as it is. It lets a test cross several types with a setting that they share.
func With[T any](holder T, field string, value any) T {
	copied := reflect.New(reflect.TypeOf(holder)).Elem()
	copied.Set(reflect.ValueOf(holder))
	if f := copied.FieldByName(field); f.IsValid() {
		f.Set(reflect.ValueOf(value).Convert(f.Type()))
	}
	return copied.Interface().(T)
}
