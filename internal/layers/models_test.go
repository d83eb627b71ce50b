package layers_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/monitord/monitord/internal/model"
)

// knowModels may name them: the registry with its models, and the library, which has a type for each.
var knowModels = []string{"internal/model", "eprocess"}

// Code that asks for a model by name is code that the next model has to find and change.
func TestOnlyTheRegistryKnowsModelsByName(t *testing.T) {
	// These names are ordinary words too, so only a comparison of model.type gives them away.
	words := []string{"t", "mean"}
	for name, files := range list(t, "GoFiles") {
		if slices.Contains(knowModels, name) {
			continue
		}
		for _, file := range files {
			places := token.NewFileSet()
			parsed, err := parser.ParseFile(places, filepath.Join("../..", name, file), nil, 0)
			if err != nil {
				t.Fatal(err)
			}
			for node := range ast.Preorder(parsed) {
				found := false
				switch n := node.(type) {
				case *ast.BasicLit:
					text, _ := strconv.Unquote(n.Value)
					found = slices.Contains(model.Names(), text) && !slices.Contains(words, text)
				case *ast.BinaryExpr:
					found = (n.Op == token.EQL || n.Op == token.NEQ) && (isModelType(n.X) || isModelType(n.Y))
				case *ast.SwitchStmt:
					found = isModelType(n.Tag)
				}
				if found {
					t.Errorf("%s names a model: ask its Traits or Words", places.Position(node.Pos()))
				}
			}
		}
	}
}

func isModelType(e ast.Expr) bool {
	field, ok := e.(*ast.SelectorExpr)
	if !ok || field.Sel.Name != "Type" {
		return false
	}
	owner, ok := field.X.(*ast.SelectorExpr)
	return ok && owner.Sel.Name == "Model"
}
