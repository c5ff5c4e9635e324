package manifest

import (
	"cmp"
	"slices"
	"strings"
	"sync"
)

// A CAPICluster is a Cluster API cluster on AWS. Its Source is the AWSCluster's.
type CAPICluster struct {
	Source
	// Name is the one in the machines' tags: that of the cluster.x-k8s.io Cluster.
	Name, Namespace, Region string
	// Tags are the AWSCluster's additionalTags.
	Tags map[string]string
	// Pools is sorted by prefix.
	Pools []CAPIPool
}

// A CAPIPool is the machines of one MachineDeployment or control plane. Its Source is their AWSMachineTemplate's.
type CAPIPool struct {
	Source
	// Prefix is NAMESPACE/NAME of the MachineDeployment or control plane.
	Prefix string
	// IsDeployment is false for a control plane.
	IsDeployment bool
	// Tags are the template's additionalTags.
	Tags map[string]string
	// Devices names the template's nonRootVolumes.
	Devices []string
}

// An AzureCluster is read only so that Compare can refuse edits to it.
type AzureCluster struct {
	Source
	Name, Namespace string
}

const (
	capiGroup           = "cluster.x-k8s.io"
	infrastructureGroup = "infrastructure." + capiGroup
	controlPlaneGroup   = "controlplane." + capiGroup
	capiClusterLabel    = "metadata.labels." + capiGroup + "/cluster-name"
)

// A capiDocument is an object that Cluster API defines. Only what upup uses of it is read.
type capiDocument struct {
	*document
	kind, namespace, name string
}

func (d *capiDocument) id() string { return d.namespace + "/" + d.name }

// target gives NAMESPACE/NAME of what a reference names.
func (d *capiDocument) target(reference string) string {
	return cmp.Or(d.text(reference+".namespace"), d.namespace) + "/" + d.text(reference+".name")
}

type capiDocuments struct {
	clusters, awsClusters, pools []*capiDocument
	azure                        []*AzureCluster
	templates                    []*machineTemplate
	// templatesByName holds each under NAME and under NAMESPACE/NAME.
	templatesByName map[string][]*machineTemplate
}

type awsCluster struct {
	Spec struct {
		Region string            `key:"region" required:"true" form:"region"`
		Tags   map[string]string `key:"additionalTags"`
	} `key:"spec" required:"true"`
}

var awsClusterShape = sync.OnceValue(func() *shape { return shapeOf[awsCluster]("AWSCluster") })

// addCAPI reports whether the document is of a kind that upup reads.
func (l *loader) addCAPI(base *document, group, kind string) bool {
	d := &capiDocument{base, kind, cmp.Or(base.text("metadata.namespace"), "default"), base.text("metadata.name")}
	var add func()
	switch docs := &l.capi; {
	case group == capiGroup && kind == "Cluster":
		add = func() { docs.clusters = append(docs.clusters, d) }
	case group == capiGroup && kind == "MachineDeployment", group == controlPlaneGroup && d.Has("spec.machineTemplate"):
		add = func() { docs.pools = append(docs.pools, d) }
	case group == infrastructureGroup && kind == "AWSCluster":
		add = func() { docs.awsClusters = append(docs.awsClusters, d) }
	case group == infrastructureGroup && kind == "AWSMachineTemplate":
		add = func() { docs.addTemplate(d) }
	case group == infrastructureGroup && kind == "AzureCluster":
		add = func() { docs.azure = append(docs.azure, &AzureCluster{d.Source, d.name, d.namespace}) }
	default:
		return false
	}
	d.lenient = true
	d.opaque(d.root, "")
	if d.name == "" {
		l.incomplete = true
		d.fail("metadata.name", "is missing: add it")
	} else if l.first(base, group+"/"+kind+"/"+d.id(), d.id()) {
		add()
	}
	return true
}

// linkCAPI follows the references from each AWSCluster to its name and to its machines' templates.
func (l *loader) linkCAPI() []*CAPICluster {
	owners := map[string]*capiDocument{}
	controlPlaneOwners := map[string]string{}
	for _, d := range l.capi.clusters {
		if d.text("spec.infrastructureRef.kind") == "AWSCluster" {
			owners[d.target("spec.infrastructureRef")] = d
		} else {
			l.others["Cluster."+capiGroup]++
		}
		controlPlaneOwners[d.target("spec.controlPlaneRef")] = d.name
	}

	var clusters []*CAPICluster
	byID := map[string]*CAPICluster{}
	byNamespace := map[string][]*CAPICluster{}
	for _, d := range l.capi.awsClusters {
		spec := decodeAs[awsCluster](d.document, awsClusterShape()).Spec
		c := &CAPICluster{Source: d.Source, Name: cmp.Or(d.text(capiClusterLabel), d.name), Namespace: d.namespace, Region: spec.Region, Tags: spec.Tags}
		if owner := owners[d.id()]; owner != nil {
			c.Name = owner.name
			delete(owners, d.id())
		}
		if id := c.Namespace + "/" + c.Name; l.first(d.document, "CAPICluster/"+id, id) {
			clusters, byID[id] = append(clusters, c), c
			byNamespace[c.Namespace] = append(byNamespace[c.Namespace], c)
		}
	}
	for range owners {
		l.others["Cluster."+capiGroup]++
	}

	for _, d := range l.capi.pools {
		name := d.text("spec.clusterName")
		if d.kind != "MachineDeployment" {
			name = controlPlaneOwners[d.id()]
		}
		name = cmp.Or(name, d.text(capiClusterLabel))
		c := byID[d.namespace+"/"+name]
		if neighbours := byNamespace[d.namespace]; name == "" && len(neighbours) == 1 {
			c = neighbours[0]
		}
		if c == nil || !l.addPool(c, d) {
			l.others[d.kind]++
		}
	}
	for _, c := range clusters {
		slices.SortStableFunc(c.Pools, func(a, b CAPIPool) int { return strings.Compare(a.Prefix, b.Prefix) })
	}
	slices.SortFunc(clusters, func(a, b *CAPICluster) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Namespace, b.Namespace))
	})
	return clusters
}

// addPool reports whether d takes its machines from an AWSMachineTemplate.
func (l *loader) addPool(c *CAPICluster, d *capiDocument) bool {
	// A MachineDeployment's place for the reference, then a control plane's in v1beta1 and in v1beta2.
	for _, reference := range []string{
		"spec.template.spec.infrastructureRef", "spec.machineTemplate.infrastructureRef", "spec.machineTemplate.spec.infrastructureRef",
	} {
		if d.text(reference+".kind") != "AWSMachineTemplate" {
			continue
		}
		if found := l.capi.templatesByName[d.target(reference)]; len(found) > 0 {
			c.Pools = append(c.Pools, CAPIPool{Source: found[0].Source, Prefix: d.id(), IsDeployment: strings.HasPrefix(reference, "spec.template."), Tags: found[0].tags, Devices: found[0].devices})
		} else if !l.incomplete {
			// Going on without the template would take its tags off the machines.
			d.fail(reference+".name", "names the AWSMachineTemplate %s, which is not in the input: pass it too", quote(d.target(reference)))
		}
		return true
	}
	return false
}
