package manifest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"

	"github.com/fedauction/fedauction/api/v1alpha1"
	"github.com/fedauction/fedauction/config/crd"
)

// schema applies one CRD to an object with the API server's own code.
type schema struct {
	structural *structuralschema.Structural
	values     validation.SchemaValidator
	rules      *cel.Validator
}

var (
	jobSchema = sync.OnceValues(func() (*schema, error) { return loadSchema("federatedjobs") })
	bidSchema = sync.OnceValues(func() (*schema, error) { return loadSchema("clientbids") })

	budgetSchema = sync.OnceValues(func() (*schema, error) { return loadSchema("privacybudgets") })
)

func loadSchema(plural string) (*schema, error) {
	text, err := crd.Bases.ReadFile("bases/" + v1alpha1.GroupVersion.Group + "_" + plural + ".yaml")
	if err != nil {
		return nil, err
	}
	var definition apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal(text, &definition); err != nil {
		return nil, err
	}
	var props apiextensions.JSONSchemaProps
	published := definition.Spec.Versions[0].Schema.OpenAPIV3Schema
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(published, &props, nil); err != nil {
		return nil, err
	}
	s := new(schema)
	if s.structural, err = structuralschema.NewStructural(&props); err != nil {
		return nil, err
	}
	if s.values, _, err = validation.NewSchemaValidator(&props); err != nil {
		return nil, err
	}
	s.rules = cel.NewValidator(s.structural, true, celconfig.PerCallLimit)
	return s, nil
}

// apply fills in an object's defaults and returns all that a strict create would refuse, less the
// faults that waived accepts.
func (s *schema) apply(object map[string]any, waived func(*field.Error) bool) error {
	delete(object, "status")
	meta, _, unknown, err := objectmeta.GetObjectMetaWithOptions(object, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err != nil {
		return fmt.Errorf("metadata: %w", err)
	}
	unknown = append(unknown, pruning.PruneWithOptions(object, s.structural, true,
		structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})...)
	var faults []string
	for _, path := range unknown {
		faults = append(faults, path+": unknown field")
	}
	defaulting.PruneNonNullableNullsWithoutDefaults(object, s.structural)
	defaulting.Default(object, s.structural)

	errs := metavalidation.ValidateObjectMeta(meta, true, metavalidation.NameIsDNSSubdomain, field.NewPath("metadata"))
	errs = append(errs, validation.ValidateCustomResource(nil, object, s.values)...)
	errs = append(errs, listtype.ValidateListSetsAndMaps(nil, s.structural, object)...)
	// The rules assume that required fields are there and have their types.
	if len(errs) == 0 {
		errs, _ = s.rules.Validate(context.Background(), nil, s.structural, object, nil, celconfig.RuntimeCELCostBudget)
	}
	for _, fault := range errs {
		if !waived(fault) {
			faults = append(faults, describe(fault))
		}
	}
	delete(object, "status") // Defaulting has added one.
	if faults == nil {
		return nil
	}
	return errors.New(strings.Join(faults, "; "))
}

// describe words a fault as "field: cause", without the API server's repetition of the field.
func describe(fault *field.Error) string {
	if fault.Type != field.ErrorTypeInvalid && fault.Type != field.ErrorTypeTypeInvalid && fault.Type != field.ErrorTypeForbidden {
		return fault.Error()
	}
	cause := strings.TrimPrefix(fault.Detail, fault.Field+" in body ")
	if fault.Field == "" || fault.Field == "<nil>" {
		return cause
	}
	return fault.Field + ": " + cause
}
