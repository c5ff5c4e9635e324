package cloud

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/upup/upup/internal/lists"
)

// imageOwners are the aliases that kops accepts for an image's owner.
var imageOwners = map[string]string{
	"amazon": "137112412989", "amazon.com": "137112412989",
	"debian": "136693071363", "debian10": "136693071363", "debian11": "136693071363",
	"flatcar": "075585003325",
	"redhat":  "309956199498", "redhat.com": "309956199498",
	"rocky": "792107900819", "rockylinux": "792107900819",
	"ubuntu": "099720109477",
}

// An Image is what a template needs to know of its AMI.
type Image struct {
	ID, RootDevice, Architecture string
	// RootSize is the least size of the root volume, in GiB.
	RootSize int32
}

// Images resolves each distinct name once: ami-ID, ssm:PATH, OWNER/NAME, or a NAME of the
// account's own. Names that match nothing are absent from the result.
func (c *Clients) Images(ctx context.Context, names []string) (map[string]Image, error) {
	ids := map[string]string{}
	var paths, searches []string
	for _, name := range lists.Distinct(names) {
		if path, ok := strings.CutPrefix(name, "ssm:"); ok {
			paths = append(paths, path)
		} else if strings.HasPrefix(name, "ami-") && !strings.Contains(name, "/") {
			ids[name] = name
		} else {
			searches = append(searches, name)
		}
	}
	var byID, newest []types.Image
	err := together(func() error {
		parameters, err := c.parameters(ctx, paths)
		if err != nil {
			return err
		}
		for _, p := range parameters {
			ids["ssm:"+*p.Name+aws.ToString(p.Selector)] = aws.ToString(p.Value)
		}
		byID, err = lister[types.Image](c.images).where(ctx, "image-id", slices.Collect(maps.Values(ids)))
		return err
	}, func() (err error) {
		newest, err = InBatches(searches, 1, func(one []string) ([]types.Image, error) { return c.newestImage(ctx, one[0]) })
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("looking up images: %w", err)
	}

	for i, name := range searches {
		ids[name] = aws.ToString(newest[i].ImageId)
	}
	known := lists.Index(append(byID, newest...), func(i types.Image) *string { return i.ImageId })
	images := map[string]Image{}
	for name, id := range ids {
		if found := known[id]; id != "" && found != nil {
			image := Image{ID: id, RootDevice: aws.ToString(found.RootDeviceName), Architecture: string(found.Architecture)}
			for _, mapping := range found.BlockDeviceMappings {
				if aws.ToString(mapping.DeviceName) == image.RootDevice && mapping.Ebs != nil {
					image.RootSize = aws.ToInt32(mapping.Ebs.VolumeSize)
				}
			}
			images[name] = image
		}
	}
	return images, nil
}

func (c *Clients) parameters(ctx context.Context, paths []string) ([]ssmtypes.Parameter, error) {
	return InBatches(paths, 10, func(batch []string) ([]ssmtypes.Parameter, error) {
		out, err := c.SSM.GetParameters(ctx, &ssm.GetParametersInput{Names: batch})
		if err != nil {
			return nil, err
		}
		return out.Parameters, nil
	})
}

func (c *Clients) images(ctx context.Context, filters ...types.Filter) ([]types.Image, error) {
	return c.imagesOf(ctx, nil, filters)
}

func (c *Clients) imagesOf(ctx context.Context, owners []string, filters []types.Filter) ([]types.Image, error) {
	// A pinned image goes on working after its publisher deprecates it.
	in := &ec2.DescribeImagesInput{Owners: owners, Filters: filters, IncludeDeprecated: aws.Bool(true)}
	return all(ctx, ec2.NewDescribeImagesPaginator(c.EC2, in), func(page *ec2.DescribeImagesOutput) []types.Image { return page.Images })
}

// newestImage returns exactly one image, which is zero if none matches. As in kops, a * in the name is a wildcard.
func (c *Clients) newestImage(ctx context.Context, name string) ([]types.Image, error) {
	owner, pattern, ok := strings.Cut(name, "/")
	if !ok {
		owner, pattern = "self", name
	}
	images, err := c.imagesOf(ctx, []string{cmp.Or(imageOwners[owner], owner)}, []types.Filter{{Name: aws.String("name"), Values: []string{pattern}}})
	if len(images) == 0 {
		return make([]types.Image, 1), err
	}
	return []types.Image{slices.MaxFunc(images, func(a, b types.Image) int {
		return cmp.Or(cmp.Compare(aws.ToString(a.CreationDate), aws.ToString(b.CreationDate)), cmp.Compare(*a.ImageId, *b.ImageId))
	})}, err
}

// Architectures returns what each of the instance types can run. Types that the region lacks are absent.
func (c *Clients) Architectures(ctx context.Context, names []string) (map[string][]string, error) {
	found, err := lister[types.InstanceTypeInfo](c.instanceTypes).where(ctx, "instance-type", names)
	if err != nil {
		return nil, fmt.Errorf("looking up instance types: %w", err)
	}
	architectures := map[string][]string{}
	for _, info := range found {
		architectures[string(info.InstanceType)] = lists.Map(info.ProcessorInfo.SupportedArchitectures, func(a types.ArchitectureType) string { return string(a) })
	}
	return architectures, nil
}

// EKSClusters returns those of the named clusters that exist.
func (c *Clients) EKSClusters(ctx context.Context, names []string) (map[string]*ekstypes.Cluster, error) {
	clusters, err := each(lists.Distinct(names), func(name string) (ekstypes.Cluster, error) {
		out, err := c.EKS.DescribeCluster(ctx, &eks.DescribeClusterInput{Name: &name})
		if err != nil {
			return ekstypes.Cluster{}, fmt.Errorf("looking up EKS cluster %s: %w", name, err)
		}
		return *out.Cluster, nil
	})
	return lists.Index(clusters, func(c ekstypes.Cluster) *string { return c.Name }), err
}
