package web_test

import (
	"encoding"
	"fmt"
	"io"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/go-json-experiment/json"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/present/web"
	"github.com/monitord/monitord/internal/result"
)

// specification is the OpenAPI file, with its operations by the patterns of their routes.
type specification struct {
	*openapi3.T
	operations map[string]*routers.Route
	mux        *http.ServeMux
}

var loadSpecification = sync.OnceValues(func() (specification, error) {
	file, err := openapi3.NewLoader().LoadFromData(web.OpenAPI)
	if err != nil {
		return specification{}, err
	}
	spec := specification{file, map[string]*routers.Route{}, http.NewServeMux()}
	for path, item := range file.Paths.Map() {
		for method, operation := range item.Operations() {
			spec.operations[method+" "+path] = &routers.Route{Spec: file, Path: path, PathItem: item, Method: method, Operation: operation}
			spec.mux.Handle(method+" "+path, http.NotFoundHandler())
		}
	}
	return spec, nil
})

func checkAgainstOpenAPI(t testing.TB, r *http.Request, a answer) {
	t.Helper()
	spec, err := loadSpecification()
	testenv.Check(t, err)
	_, pattern := spec.mux.Handler(r)
	if _, benchmark := t.(*testing.B); benchmark || spec.operations[pattern] == nil {
		return
	}
	if a.status < http.StatusMultipleChoices && spec.operations[pattern].Operation.Responses.Status(a.status) == nil {
		t.Errorf("%s answered %d, which the OpenAPI file doesn't list", pattern, a.status)
	}
	if err := openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: r, Route: spec.operations[pattern]},
		Status:                 a.status, Header: a.header, Body: io.NopCloser(strings.NewReader(a.body)),
	}); err != nil {
		t.Errorf("the answer to %s is not as in the OpenAPI file: %v", pattern, err)
	}
}

func TestOpenAPIHasEveryRouteWithItsRolesAndParameters(t *testing.T) {
	spec, err := loadSpecification()
	testenv.Check(t, err)
	testenv.Check(t, spec.Validate(t.Context()))
	left := maps.Clone(spec.operations)
	for _, route := range web.Routes() {
		if route.Page || strings.Contains(route.Pattern, "/static/") || route.Pattern == "/api/" {
			continue
		}
		described := left[route.Pattern]
		if delete(left, route.Pattern); described == nil {
			t.Errorf("%s is not described", route.Pattern)
			continue
		}
		roles, _ := described.Operation.Extensions["x-roles"].([]any)
		if fmt.Sprint(roles) != fmt.Sprint(route.Roles) || (described.Operation.Security != nil) != (route.Roles == nil) {
			t.Errorf("%s needs %v, but is described with %v", route.Pattern, route.Roles, roles)
		}
		var parameters []string
		for _, p := range described.Operation.Parameters {
			if p.Value.In == openapi3.ParameterInQuery {
				parameters = append(parameters, p.Value.Name)
			}
		}
		if slices.Sort(parameters); !slices.Equal(parameters, slices.Sorted(slices.Values(route.Parameters))) {
			t.Errorf("%s takes %v, but is described with %v", route.Pattern, route.Parameters, parameters)
		}
	}
	for pattern := range left {
		t.Errorf("%s is described, but not served", pattern)
	}
}

func TestOpenAPIHasEveryMemberOfEveryBody(t *testing.T) {
	spec, err := loadSpecification()
	testenv.Check(t, err)
	for _, body := range []any{
		api.Error{}, api.Stored{}, api.Health{}, api.Verifications{}, api.Monitors{}, api.Studies{}, result.Hypotheses{},
		api.Decisions{}, api.Refusals{}, api.Audit{}, api.Gate{}, api.Overview{}, result.Detail{}, config.Loss{},
	} {
		name := reflect.TypeOf(body).Name()
		compareMembers(t, name, reflect.TypeOf(body), spec.Components.Schemas[name].Value)
	}
}

func compareMembers(t *testing.T, path string, goType reflect.Type, schema *openapi3.Schema) {
	switch {
	case goType == reflect.TypeFor[config.Monitor](): // the config's own schema describes it
	case goType.Kind() == reflect.Pointer:
		compareMembers(t, path, goType.Elem(), schema)
	case goType.Implements(reflect.TypeFor[encoding.TextMarshaler]()), goType.Implements(reflect.TypeFor[json.MarshalerTo]()):
	case goType.Kind() == reflect.Slice && schema.Items != nil:
		compareMembers(t, path+"[]", goType.Elem(), schema.Items.Value)
	case goType.Kind() == reflect.Struct:
		left := maps.Clone(schema.Properties)
		for _, field := range reflect.VisibleFields(goType) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); field.Anonymous || !field.IsExported() || name == "-" {
				continue
			} else if left[name] == nil {
				t.Errorf("%s.%s is not in openapi.yaml", path, name)
			} else {
				compareMembers(t, path+"."+name, field.Type, left[name].Value)
				delete(left, name)
			}
		}
		for name := range left {
			t.Errorf("%s.%s is in openapi.yaml, but not in the code", path, name)
		}
	}
}
