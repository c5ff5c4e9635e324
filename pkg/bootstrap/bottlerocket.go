package bootstrap

import (
	"fmt"
	"net/netip"

	"github.com/pelletier/go-toml/v2"

	"github.com/upup/upup/pkg/manifest"
)

type bottlerocketConfig struct {
	Settings struct {
		Kubernetes bottlerocketKubernetes `toml:"kubernetes"`
	} `toml:"settings"`
}

type bottlerocketKubernetes struct {
	ClusterName        string              `toml:"cluster-name" yaml:"cluster-name"`
	APIServer          string              `toml:"api-server" yaml:"api-server"`
	ClusterCertificate string              `toml:"cluster-certificate" yaml:"cluster-certificate"`
	ClusterDNSIP       string              `toml:"cluster-dns-ip,omitempty" yaml:"cluster-dns-ip,omitempty"`
	NodeLabels         map[string]string   `toml:"node-labels,omitempty" yaml:"node-labels,omitempty"`
	NodeTaints         map[string][]string `toml:"node-taints,omitempty" yaml:"node-taints,omitempty"` // VALUE:EFFECT, by key
}

func bottlerocketSettings(spec *manifest.GroupSpec, eks manifest.EKS) ([]byte, error) {
	taints := map[string][]string{}
	for _, t := range sortedTaints(spec) {
		taints[t.Key] = append(taints[t.Key], t.Value+":"+t.Effect)
	}
	var config bottlerocketConfig
	config.Settings.Kubernetes = bottlerocketKubernetes{
		ClusterName: eks.ClusterName, APIServer: eks.Endpoint, ClusterCertificate: eks.CertificateAuthority,
		ClusterDNSIP: clusterDNS(eks.ServiceCIDR), NodeLabels: kubeletLabels(spec), NodeTaints: taints,
	}
	text, err := toml.Marshal(config)
	if err != nil {
		return nil, fmt.Errorf("encoding Bottlerocket settings: %w", err)
	}
	return text, nil
}

// clusterDNS returns the service range's tenth address, where EKS serves DNS, or "" if the range is not known.
func clusterDNS(serviceCIDR string) string {
	services, err := netip.ParsePrefix(serviceCIDR)
	if err != nil {
		return ""
	}
	address := services.Masked().Addr()
	for range 10 {
		address = address.Next()
	}
	return address.String()
}
