package bootstrap

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/mail"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"

	"github.com/upup/upup/pkg/manifest"
)

var facts = manifest.EKS{ClusterName: "prod", Endpoint: "https://prod.example.com", CertificateAuthority: "Q0E=", ServiceCIDR: "172.20.0.0/16"}

const (
	scheduling = `nodeLabels: {pool: "1", node.kubernetes.io/a: b, node-role.kubernetes.io/spot: "", kops.k8s.io/instancegroup: g},
		taints: ["gpu:NoSchedule", "dedicated=x:NoSchedule", "dedicated=y:NoExecute"]`
	extraScript = `additionalUserData: [{name: extra.sh, type: text/x-shellscript, content: "#!/bin/sh\necho é\n"}]`
)

func loadGroup(t *testing.T, spec string) *manifest.InstanceGroup {
	t.Helper()
	in, err := manifest.Load([]string{"-"}, strings.NewReader(`
{apiVersion: kops.k8s.io/v1alpha2, kind: Cluster, metadata: {name: prod}, spec: {networkID: vpc-1, subnets: [{name: a, zone: eu-west-1a, id: subnet-1}]}}
---
{apiVersion: kops.k8s.io/v1alpha2, kind: InstanceGroup, metadata: {name: g}, spec: {role: Node, image: ami-1, `+spec+`}}`))
	if err != nil {
		t.Fatal(err)
	}
	return in.Clusters[0].Groups[0]
}

func userData(t *testing.T, spec string) []byte {
	t.Helper()
	return must(UserData(loadGroup(t, spec), facts))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// sameDocument compares two texts by what a parser makes of them.
func sameDocument(t *testing.T, unmarshal func([]byte, any) error, want, got string) {
	t.Helper()
	var wanted, parsed map[string]any
	if err := errors.Join(unmarshal([]byte(want), &wanted), unmarshal([]byte(got), &parsed)); err != nil {
		t.Fatal(err)
	}
	same(t, wanted, parsed)
}

type decodedPart struct{ Name, Type, Body string }

func decodeParts(t *testing.T, data []byte) []decodedPart {
	t.Helper()
	message := must(mail.ReadMessage(bytes.NewReader(data)))
	mediaType, params, err := mime.ParseMediaType(message.Header.Get("Content-Type"))
	if err != nil || mediaType != "multipart/mixed" {
		t.Fatalf("not a MIME archive: %s, %v", mediaType, err)
	}
	var parts []decodedPart
	for archive := multipart.NewReader(message.Body, params["boundary"]); ; {
		p, err := archive.NextPart()
		if errors.Is(err, io.EOF) {
			return parts
		}
		var body io.Reader = must(p, err)
		if p.Header.Get("Content-Transfer-Encoding") == "base64" {
			body = base64.NewDecoder(base64.StdEncoding, p)
		}
		parts = append(parts, decodedPart{p.FileName(), p.Header.Get("Content-Type"), string(must(io.ReadAll(body)))})
	}
}

var extraPart = decodedPart{"extra.sh", "text/x-shellscript", "#!/bin/sh\necho é\n"}

func TestNothingToSend(t *testing.T) {
	for _, spec := range []string{"", "compressUserData: true", "bootstrap: keep"} {
		same(t, nil, userData(t, spec))
	}
}

func TestNodeadm(t *testing.T) {
	parts := decodeParts(t, userData(t, "bootstrap: eks, "+scheduling+", "+extraScript))
	same(t, "application/node.eks.aws", parts[0].Type)
	same(t, []decodedPart{extraPart}, parts[1:])
	sameDocument(t, yaml.Unmarshal, `
apiVersion: node.eks.aws/v1alpha1
kind: NodeConfig
spec:
  cluster: {name: prod, apiServerEndpoint: "https://prod.example.com", certificateAuthority: Q0E=, cidr: 172.20.0.0/16}
  kubelet:
    flags:
    - --node-labels=node.kubernetes.io/a=b,pool=1
    - --register-with-taints=dedicated=y:NoExecute,dedicated=x:NoSchedule,gpu:NoSchedule
`, parts[0].Body)
}

func TestBottlerocket(t *testing.T) {
	sameDocument(t, toml.Unmarshal, `
[settings.kubernetes]
cluster-name = "prod"
api-server = "https://prod.example.com"
cluster-certificate = "Q0E="
cluster-dns-ip = "172.20.0.10"
node-labels = {pool = "1", "node.kubernetes.io/a" = "b"}
node-taints = {dedicated = ["y:NoExecute", "x:NoSchedule"], gpu = [":NoSchedule"]}
`, string(userData(t, "bootstrap: bottlerocket, "+scheduling)))
	same(t, "fd00:1::a", clusterDNS("fd00:1::/108"))
	same(t, "", clusterDNS("(looked up)"))
}

func TestOwnUserData(t *testing.T) {
	same(t, "#!/bin/sh\r\necho ${A} é", string(userData(t, `bootstrap: {userData: "#!/bin/sh\r\necho ${A} é"}`)))
	same(t, []decodedPart{extraPart}, decodeParts(t, userData(t, extraScript)))
	for text, want := range map[string]decodedPart{
		`#!/bin/sh\n`:                       {"00-user-data", "text/x-shellscript", "#!/bin/sh\n"},
		`#cloud-config\n`:                   {"00-user-data", "text/plain", "#cloud-config\n"},
		`apiVersion: node.eks.aws/v1alpha1`: {"00-user-data", "application/node.eks.aws", "apiVersion: node.eks.aws/v1alpha1"},
		`Content-Type: multipart/mixed; boundary=B\n\n--B\nContent-Type: a/b\n\nbody\n--B--\n`: {"", "a/b", "body"},
	} {
		same(t, []decodedPart{want, extraPart}, decodeParts(t, userData(t, `bootstrap: {userData: "`+text+`"}, `+extraScript)))
	}
}

func TestErrorsQuoteNoContent(t *testing.T) {
	for _, text := range []string{"hunter2 " + boundary, `Content-Type: multipart/mixed; boundary=B\n\nhunter2`, `Content-Type: multipart/mixed; boundary=B\n\n--B\nhunter2\n\n`} {
		_, err := UserData(loadGroup(t, `bootstrap: {userData: "`+text+`"}, `+extraScript), facts)
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gave %v", text, err)
		}
	}
}

func TestCompression(t *testing.T) {
	r := must(gzip.NewReader(bytes.NewReader(userData(t, "bootstrap: eks, compressUserData: true"))))
	same(t, userData(t, "bootstrap: eks"), must(io.ReadAll(r)))
	same(t, true, r.ModTime.IsZero())
}

func TestTagsAndOrderChangeNothing(t *testing.T) {
	reordered := strings.Replace(scheduling, `"gpu:NoSchedule", "dedicated=x:NoSchedule"`, `"dedicated=x:NoSchedule", "gpu:NoSchedule"`, 1)
	for _, kind := range []string{"bootstrap: eks, compressUserData: true", "bootstrap: bottlerocket", kubeadmBootstrap} {
		same(t, userData(t, kind+", "+scheduling), userData(t, kind+", cloudLabels: {a: b}, "+reordered))
	}
}
