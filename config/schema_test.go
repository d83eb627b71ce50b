package config

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"
)

const schemaFile = "../docs/config.schema.json"

func TestSchemaFileIsCurrent(t *testing.T) { golden(t, schemaFile, append(Schema(), '\n')) }

func TestSchemaAgreesWithLoad(t *testing.T) {
	compiled, err := jsonschema.NewCompiler().Compile(schemaFile)
	if err != nil {
		t.Fatal(err)
	}
	validate := func(path string) error {
		var document any
		if err := yaml.Unmarshal(read(t, path), &document); err != nil {
			t.Fatal(err)
		}
		return compiled.Validate(document)
	}
	if err := validate("testdata/good.yaml"); err != nil {
		t.Error(err)
	}
	for _, name := range []string{"misspelt-key", "unknown-model", "no-model", "percent", "fractional-horizon", "monitors-not-a-list", "duration-without-unit"} {
		if validate("testdata/bad/"+name+".yaml") == nil {
			t.Errorf("the schema accepts %s", name)
		}
	}
}

func TestEveryKeyOfAMonitorIsDocumented(t *testing.T) {
	page := read(t, "../docs/config.md")
	var walk func(reflect.Type)
	walk = func(in reflect.Type) {
		for _, k := range keysOf(in) {
			if !bytes.Contains(page, []byte("`"+k.name+"`")) || k.field.Tag.Get("doc") == "" {
				t.Errorf("%s.%s is not in docs/config.md, or has no doc tag", in.Name(), k.name)
			}
			if inner, ok := structBelow(k.field.Type); ok {
				walk(inner)
			}
		}
	}
	walk(reflect.TypeFor[Monitor]())
}
