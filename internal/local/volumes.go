package local

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/fedauction/fedauction/api/v1alpha1"
)

// Volumes maps a claim, as CLAIM or NAMESPACE/CLAIM, to the folder that stands for it.
type Volumes map[string]string

// ParseVolumes reads arguments of the form [NAMESPACE/]CLAIM=DIR.
func ParseVolumes(arguments []string) (Volumes, error) {
	volumes := Volumes{}
	for _, argument := range arguments {
		claim, dir, _ := strings.Cut(argument, "=")
		if claim == "" || dir == "" {
			return nil, fmt.Errorf("--volume %s: must be [NAMESPACE/]CLAIM=DIR", argument)
		}
		if _, twice := volumes[claim]; twice {
			return nil, fmt.Errorf("--volume %s: the claim is given twice", argument)
		}
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("--volume %s: %s is not a folder", argument, dir)
		}
		volumes[claim] = dir
	}
	return volumes, nil
}

// resolve returns where a data source's path lies on this machine.
func (v Volumes) resolve(manifestFile, namespace string, data v1alpha1.DataSource) (string, error) {
	path := filepath.FromSlash(data.Path)
	if data.ClaimName == "" {
		if filepath.IsAbs(path) {
			return path, nil
		}
		return filepath.Join(filepath.Dir(manifestFile), path), nil
	}
	dir := cmp.Or(v[namespace+"/"+data.ClaimName], v[data.ClaimName])
	if dir == "" {
		return "", fmt.Errorf("no folder stands for the claim; pass --volume %s=DIR", data.ClaimName)
	}
	return filepath.Join(dir, path), nil
}
