package tasks

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/samber/lo"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/targets/direct"
)

// The description of each version that upup makes lists the earlier versions that launch the same
// machines, as in "upup 3f9a01bc same=1-3,7". Versions are immutable, so that stays true, and a plan
// need not read the old version of every group after each tag edit. The digest is of the version's own
// launch data: it voids a description that someone has copied to a different version.
var versionDescription = regexp.MustCompile(`^upup ([0-9a-f]{8})( kept)? same=([0-9,-]*)$`)

const (
	maxDescription = 255
	// keptVersions is how many of a template's newest versions are never pruned.
	keptVersions = 10
)

// Latest names a template's latest version.
func (l *Live) Latest(template string) cloud.TemplateVersion {
	return cloud.TemplateVersion{Template: template, Number: lo.FromPtr(lo.FromPtr(l.templates[template]).LatestVersionNumber)}
}

func (l *Live) digest(template LaunchTemplate) string {
	lines := lists.Map(template.launchFields(), func(f engine.Field) string { return f.Path + "=" + l.Show(f) })
	slices.Sort(lines)
	sum := sha256.Sum256([]byte(strings.Join(lines, "\n")))
	return hex.EncodeToString(sum[:4])
}

// LaunchDiff lists the settings in which a version differs from a template, tags aside. ok is false if the snapshot lacks the version.
func (l *Live) LaunchDiff(version cloud.TemplateVersion, desired LaunchTemplate) (paths []string, ok bool) {
	launched, ok := l.Launch(version)
	return lists.Map(engine.Diff(launched.launchFields(), desired.launchFields(), l.Names), func(f engine.FieldChange) string { return f.Path }), ok
}

// LikeLatest returns the versions known to launch what the template's latest does, that one included.
// complete says that any other version in use launches something else.
func (l *Live) LikeLatest(template string) (versions map[int64]bool, complete bool) {
	latest := l.Latest(template)
	versions = map[int64]bool{latest.Number: true}
	launched, _ := l.Launch(latest)
	parts := versionDescription.FindStringSubmatch(lo.FromPtr(lo.FromPtr(l.Versions[latest]).VersionDescription))
	if parts == nil || parts[1] != l.digest(launched) {
		return versions, false
	}
	for span := range strings.SplitSeq(parts[3], ",") {
		from, to, _ := strings.Cut(span, "-")
		first, _ := strconv.ParseInt(from, 10, 64)
		last, _ := strconv.ParseInt(cmp.Or(to, from), 10, 64)
		for number := max(first, 1); number <= min(last, latest.Number); number++ {
			versions[number] = true
		}
	}
	return versions, true
}

// HoldsForeignUserData reports whether the latest version of a template has user data that upup did not write.
func HoldsForeignUserData(snapshot *cloud.Snapshot, template ec2types.LaunchTemplate) bool {
	latest := lo.FromPtr(snapshot.Versions[cloud.TemplateVersion{Template: *template.LaunchTemplateId, Number: lo.FromPtr(template.LatestVersionNumber)}])
	parts := versionDescription.FindStringSubmatch(lo.FromPtr(latest.VersionDescription))
	return parts == nil || parts[2] != ""
}

func (l LaunchTemplate) describeVersion(c Change[LaunchTemplate]) string {
	same := map[int64]bool{}
	if c.Exists && !slices.ContainsFunc(c.Fields, func(f engine.FieldChange) bool { return f.Rolls }) {
		same, _ = c.Live.LikeLatest(c.ID)
	}
	for number := range c.Live.Latest(c.ID).Number {
		version := cloud.TemplateVersion{Template: c.ID, Number: number + 1}
		if c.Live.Versions[version] == nil {
			continue
		}
		if differs, _ := c.Live.LaunchDiff(version, l); len(differs) == 0 {
			same[version.Number] = true
		}
	}
	var spans []string
	for _, number := range slices.Sorted(maps.Keys(same)) {
		switch {
		case !same[number-1]:
			spans = append(spans, strconv.FormatInt(number, 10))
		case !same[number+1]:
			spans[len(spans)-1] += "-" + strconv.FormatInt(number, 10)
		}
	}
	kept := lo.Ternary(l.KeepUserData, " kept", "")
	text := fmt.Sprintf("upup %s%s same=%s", c.Live.digest(l), kept, strings.Join(spans, ","))
	if len(text) > maxDescription {
		return "upup 00000000" + kept + " same="
	}
	return text
}

// PruneVersions deletes old versions of the templates, which map to their latest version.
// It keeps the newest ten, the default, and any that an instance or a group in the region uses.
func PruneVersions(ctx context.Context, t *direct.Target, latest map[string]int64) error {
	// The default is one version more, so nothing can go before there are twelve.
	maps.DeleteFunc(latest, func(_ string, number int64) bool { return number < keptVersions+2 })
	if len(latest) == 0 {
		return nil
	}
	templates := slices.Collect(maps.Keys(latest))
	used, err := versionsInUse(ctx, t, templates)
	if err != nil {
		return err
	}
	_, err = cloud.InBatches(templates, 1, func(one []string) ([]struct{}, error) {
		return nil, pruneTemplate(ctx, t, one[0], latest[one[0]]-keptVersions, used)
	})
	return err
}

func versionsInUse(ctx context.Context, t *direct.Target, templates []string) (map[cloud.TemplateVersion]bool, error) {
	groups, groupsErr := t.ListGroups(ctx, &autoscaling.DescribeAutoScalingGroupsInput{IncludeInstances: new(false)})
	instances, instancesErr := t.InstancesOf(ctx, templates)
	used := map[cloud.TemplateVersion]bool{}
	for _, instance := range instances {
		used[cloud.LaunchedFrom(instance)] = true
	}
	for _, group := range groups {
		for _, specification := range templatesOf(group) {
			number, _ := strconv.ParseInt(lo.FromPtr(specification.Version), 10, 64)
			used[cloud.TemplateVersion{Template: lo.FromPtr(specification.LaunchTemplateId), Number: number}] = true
		}
	}
	return used, errors.Join(groupsErr, instancesErr)
}

func pruneTemplate(ctx context.Context, t *direct.Target, template string, newest int64, used map[cloud.TemplateVersion]bool) error {
	versions, err := t.ListVersions(ctx, &ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateId: &template, MaxVersion: new(strconv.FormatInt(newest, 10))})
	var old []string
	for _, v := range versions {
		if number := *v.VersionNumber; number <= newest && !lo.FromPtr(v.DefaultVersion) && !used[cloud.TemplateVersion{Template: template, Number: number}] {
			old = append(old, strconv.FormatInt(number, 10))
		}
	}
	w := writes{err}
	inBatches(&w, old, 200, func(batch []string) error {
		out, err := t.EC2.DeleteLaunchTemplateVersions(ctx, &ec2.DeleteLaunchTemplateVersionsInput{LaunchTemplateId: &template, Versions: batch})
		if err != nil {
			return err
		}
		for _, failure := range out.UnsuccessfullyDeletedLaunchTemplateVersions {
			if reason := lo.FromPtr(failure.ResponseError); reason.Code != ec2types.LaunchTemplateErrorCodeLaunchTemplateVersionDoesNotExist {
				return fmt.Errorf("version %d of %s: %s", lo.FromPtr(failure.VersionNumber), template, lo.FromPtr(reason.Message))
			}
		}
		return nil
	})
	return w.err
}
