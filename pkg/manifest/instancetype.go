package manifest

import (
	"regexp"
	"strings"
)

// A g straight after the generation means Graviton, as in m7gd and g5g. Apple and Grace processors are ARM too.
var (
	armFamily    = regexp.MustCompile(`^(?:[a-z]+\d+g|a1\.|mac2|mac-m|p\d+e-gb)`)
	nvidiaFamily = regexp.MustCompile(`^(?:p|g|gr)\d`)
)

// Architecture returns "arm64" or "x86_64", going by the instance type's name.
func Architecture(instanceType string) string {
	if armFamily.MatchString(instanceType) {
		return "arm64"
	}
	return "x86_64"
}

// HasNvidiaGPU reports whether the instance type has one, going by its name.
func HasNvidiaGPU(instanceType string) bool {
	const amd = "g4ad."
	return nvidiaFamily.MatchString(instanceType) && !strings.HasPrefix(instanceType, amd)
}
