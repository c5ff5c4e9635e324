package manifest

import "sync"

const machinePath = "spec.template.spec"

// A machineTemplate is a Cluster API AWSMachineTemplate.
type machineTemplate struct {
	*capiDocument
	tags    map[string]string
	devices []string
	// machine is read when a group first asks for it, so a template that only retag uses is not held to its rules.
	machine *machine
}

type templateObject[T any] struct {
	Spec struct {
		Template struct {
			Spec T `key:"spec" required:"true"`
		} `key:"template" required:"true"`
	} `key:"spec" required:"true"`
}

// taggedMachine is what retag needs of a template.
type taggedMachine struct {
	Tags    map[string]string `key:"additionalTags"`
	Volumes []struct {
		Device string `key:"deviceName"`
	} `key:"nonRootVolumes"`
}

// machine is what a group takes from a template.
type machine struct {
	InstanceType string `key:"instanceType" form:"instanceType"`
	AMI          struct {
		ID string `key:"id" form:"ami"`
	} `key:"ami"`
	RootVolume     machineVolume     `key:"rootVolume"`
	Volumes        []machineVolume   `key:"nonRootVolumes" most:"127"`
	Profile        string            `key:"iamInstanceProfile" form:"profile"`
	KeyName        string            `key:"sshKeyName" form:"keyName"`
	PublicIP       bool              `key:"publicIP"`
	Tenancy        string            `key:"tenancy" enum:"default dedicated host"`
	MarketType     string            `key:"marketType" enum:"OnDemand Spot"`
	Tags           map[string]string `key:"additionalTags"`
	SecurityGroups []struct {
		ID string `key:"id" required:"true" form:"securityGroup"`
	} `key:"additionalSecurityGroups" most:"16"`
	Spot struct {
		MaxPrice string `key:"maxPrice" form:"price"`
	} `key:"spotMarketOptions"`
	Metadata struct {
		Endpoint string `key:"httpEndpoint" enum:"enabled disabled"`
		HopLimit int32  `key:"httpPutResponseHopLimit" min:"1" max:"64"`
		Tokens   string `key:"httpTokens" enum:"required optional"`
		Tags     string `key:"instanceMetadataTags" enum:"disabled enabled"`
	} `key:"instanceMetadataOptions"`
}

type machineVolume struct {
	Device     string `key:"deviceName" form:"device"`
	Size       int32  `key:"size" min:"1"`
	Type       string `key:"type" enum:"gp3 gp2 io1 io2 st1 sc1 standard" default:"gp3"`
	IOPS       int32  `key:"iops" min:"0"`
	Throughput int32  `key:"throughput" min:"0"`
	Encrypted  bool   `key:"encrypted" default:"true"`
	Key        string `key:"encryptionKey"`
}

var (
	taggedMachineShape = sync.OnceValue(func() *shape { return shapeOf[templateObject[taggedMachine]]("AWSMachineTemplate") })
	machineShape       = sync.OnceValue(func() *shape { return shapeOf[templateObject[machine]]("AWSMachineTemplate") })
)

func (docs *capiDocuments) addTemplate(d *capiDocument) {
	spec := decodeAs[templateObject[taggedMachine]](d.document, taggedMachineShape()).Spec.Template.Spec
	t := &machineTemplate{capiDocument: d, tags: spec.Tags}
	for _, v := range spec.Volumes {
		t.devices = append(t.devices, v.Device)
	}
	if docs.templatesByName == nil {
		docs.templatesByName = map[string][]*machineTemplate{}
	}
	docs.templates = append(docs.templates, t)
	for _, name := range []string{t.name, t.id()} {
		docs.templatesByName[name] = append(docs.templatesByName[name], t)
	}
}

func (t *machineTemplate) readMachine() *machine {
	if t.machine != nil {
		return t.machine
	}
	t.ignored = nil
	m := &decodeAs[templateObject[machine]](t.document, machineShape()).Spec.Template.Spec
	if m.Metadata.Tags == "enabled" {
		t.fail(machinePath+".instanceMetadataOptions.instanceMetadataTags",
			"cannot be enabled, since AWS then refuses tags such as kubernetes.io/cluster/NAME: write disabled")
	}
	if kind := m.RootVolume.Type; kind == "st1" || kind == "sc1" {
		t.fail(machinePath+".rootVolume.type", "cannot be %s for a root volume: write gp3", kind)
	}
	if m.MarketType == "OnDemand" && t.Has(machinePath+".spotMarketOptions") {
		t.fail(machinePath+".marketType", "is OnDemand beside spotMarketOptions: remove one")
	}
	for i, v := range m.Volumes {
		if v.Device == "" {
			t.fail(item(machinePath+".nonRootVolumes", i)+".deviceName", "is missing: add %s", forms["device"].want)
		}
	}
	t.machine = m
	return m
}

func (g *groupDocument) findTemplate() *machineTemplate {
	const field = "spec.machineTemplate"
	name := g.spec.MachineTemplate
	switch found := g.loader.capi.templatesByName[name]; {
	case name == "":
	case len(found) == 1:
		return found[0]
	case len(found) > 1:
		g.fail(field, "names templates in %d namespaces: write NAMESPACE/NAME, such as %s", len(found), found[0].id())
	case g.loader.incomplete:
		g.mark(field)
	default:
		g.fail(field, "names the AWSMachineTemplate %s, which is not in the input: correct it, or pass that template too", quote(name))
	}
	return nil
}

// applyTemplate merges the group's machine template into its spec, before any default.
func (g *groupDocument) applyTemplate() {
	t := g.findTemplate()
	if t == nil {
		return
	}
	m, s := t.readMachine(), g.spec
	g.group.template, g.group.TemplateTags = t, t.tags
	g.lender, g.borrowed = t.Source, map[string]string{}
	if !t.sound(machinePath) {
		g.mark("spec.machineTemplate")
		return
	}
	borrow(g, "machineType", &s.MachineType, "instanceType", m.InstanceType)
	borrow(g, "image", &s.Image, "ami.id", m.AMI.ID)
	borrow(g, "rootDeviceName", &s.RootDeviceName, "rootVolume.deviceName", m.RootVolume.Device)
	borrow(g, "rootVolumeSize", &s.RootVolumeSize, "rootVolume.size", m.RootVolume.Size)
	borrow(g, "rootVolumeType", &s.RootVolumeType, "rootVolume.type", m.RootVolume.Type)
	borrow(g, "rootVolumeIops", &s.RootVolumeIOPS, "rootVolume.iops", m.RootVolume.IOPS)
	borrow(g, "rootVolumeThroughput", &s.RootVolumeThroughput, "rootVolume.throughput", m.RootVolume.Throughput)
	borrow(g, "rootVolumeEncryption", &s.RootVolumeEncryption, "rootVolume.encrypted", m.RootVolume.Encrypted)
	borrow(g, "rootVolumeEncryptionKey", &s.RootVolumeEncryptionKey, "rootVolume.encryptionKey", m.RootVolume.Key)
	borrow(g, "iam.profile", &s.IAM.Profile, "iamInstanceProfile", m.Profile)
	borrow(g, "associatePublicIp", &s.AssociatePublicIP, "publicIP", m.PublicIP)
	borrow(g, "tenancy", &s.Tenancy, "tenancy", m.Tenancy)
	borrow(g, "maxPrice", &s.MaxPrice, "spotMarketOptions.maxPrice", m.Spot.MaxPrice)
	borrow(g, "instanceMetadata.httpTokens", &s.InstanceMetadata.HTTPTokens, "instanceMetadataOptions.httpTokens", m.Metadata.Tokens)
	borrow(g, "instanceMetadata.httpPutResponseHopLimit", &s.InstanceMetadata.HTTPPutResponseHopLimit,
		"instanceMetadataOptions.httpPutResponseHopLimit", m.Metadata.HopLimit)
	s.InstanceMetadata.Disabled = m.Metadata.Endpoint == "disabled"

	var volumes []Volume
	for _, v := range m.Volumes {
		volumes = append(volumes, Volume{Device: v.Device, Size: v.Size, Type: v.Type, IOPS: v.IOPS, Throughput: v.Throughput,
			Encrypted: v.Encrypted, Key: v.Key, DeleteOnTermination: true})
	}
	borrow(g, "volumes", &s.Volumes, "nonRootVolumes", volumes)
	var securityGroups []string
	for _, reference := range m.SecurityGroups {
		securityGroups = append(securityGroups, reference.ID)
	}
	borrow(g, "additionalSecurityGroups", &s.AdditionalSecurityGroups, "additionalSecurityGroups", securityGroups)
	if t.Has(machinePath + ".sshKeyName") {
		g.group.TemplateKeyName = &m.KeyName
	}

	g.group.Spot = m.MarketType == "Spot" || t.Has(machinePath+".spotMarketOptions")
	if p := s.MixedInstancesPolicy; g.group.Spot && p != nil && !g.Has(mixedPath+".onDemandAboveBase") {
		// A mixed policy decides the market in the template's place, and its own default is On-Demand.
		p.OnDemandAboveBase = 0
	}
}

// borrow gives one of the group's fields the template's value, if the template sets one.
func borrow[T any](g *groupDocument, field string, own *T, templateField string, value T) {
	field, templateField = "spec."+field, machinePath+"."+templateField
	n, exact := g.lender.root.find(templateField)
	switch {
	case !exact || n.text == "" && len(n.children) == 0:
	case g.Has(field):
		g.fail(field, "is also set by the machine template, at %s: remove it here", g.lender.position(templateField))
	default:
		*own, g.borrowed[field] = value, templateField
	}
}
