package ec2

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

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/samber/lo"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/targets/direct"
	"github.com/upup/upup/pkg/tasks"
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

func digest(live *tasks.Live, template LaunchTemplate) string {
	lines := lists.Map(template.launchFields(), func(f engine.Field) string { return f.Path + "=" + live.Show(f) })
	slices.Sort(lines)
	sum := sha256.Sum256([]byte(strings.Join(lines, "\n")))
	return hex.EncodeToString(sum[:4])
}

// LaunchDiff lists the settings in which a version differs from a template, tags aside. ok is false if the snapshot lacks the version.
func LaunchDiff(live *tasks.Live, version TemplateVersion, desired LaunchTemplate) (paths []string, ok bool) {
	launched, ok := Launch(live, version)
	return lists.Map(engine.Diff(launched.launchFields(), desired.launchFields().Resolve(live.Attr), live.Names), func(f engine.FieldChange) string { return f.Path }), ok
}

// LikeLatest returns the versions known to launch what the template's latest does, that one included.
// complete says that any other version in use launches something else.
func LikeLatest(live *tasks.Live, template string) (versions map[int64]bool, complete bool) {
	latest := Templates.In(live).Latest(template)
	versions = map[int64]bool{latest.Number: true}
	launched, _ := Launch(live, latest)
	parts := Templates.In(live).description(template)
	if parts == nil || parts[1] != digest(live, launched) {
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
func (l *LiveTemplates) HoldsForeignUserData(template string) bool {
	parts := l.description(template)
	return parts == nil || parts[2] != ""
}

func (l *LiveTemplates) description(template string) []string {
	return versionDescription.FindStringSubmatch(lo.FromPtr(lo.FromPtr(l.Versions[l.Latest(template)]).VersionDescription))
}

func (l LaunchTemplate) describeVersion(c tasks.Change[LaunchTemplate]) string {
	same := map[int64]bool{}
	if c.Exists && !engine.Rolls(c.Fields) {
		same, _ = LikeLatest(c.Live, c.ID)
	}
	for number := range Templates.In(c.Live).Latest(c.ID).Number {
		version := TemplateVersion{Template: c.ID, Number: number + 1}
		if Templates.In(c.Live).Versions[version] == nil {
			continue
		}
		if differs, _ := LaunchDiff(c.Live, version, l); len(differs) == 0 {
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
	text := fmt.Sprintf("upup %s%s same=%s", digest(c.Live, l), kept, strings.Join(spans, ","))
	if len(text) > maxDescription {
		return "upup 00000000" + kept + " same="
	}
	return text
}

// PruneVersions deletes old versions of the templates. It keeps the newest ten, the default,
// any that an instance in the region uses, and those that pinned returns.
func PruneVersions(ctx context.Context, t *direct.Target, templates []engine.Ref, pinned func() ([]TemplateVersion, error)) error {
	latest := map[string]int64{}
	for _, ref := range templates {
		// The default is one version more, so nothing can go before there are twelve.
		if number, _ := strconv.ParseInt(t.Attr(ref, engine.Version), 10, 64); number >= keptVersions+2 {
			latest[*t.ID(ref)] = number
		}
	}
	if len(latest) == 0 {
		return nil
	}
	versions, pinnedErr := pinned()
	instances, err := listInstances.where(ctx, t, "tag:"+templateIDTag, lo.Keys(latest))
	if err := errors.Join(pinnedErr, err); err != nil {
		return err
	}
	used := lo.Keyify(append(versions, lists.Map(instances, LaunchedFrom)...))
	return cloud.Together(lo.MapToSlice(latest, func(id string, number int64) func() error {
		return func() error { return pruneTemplate(ctx, t, id, number-keptVersions, used) }
	})...)
}

func pruneTemplate(ctx context.Context, t *direct.Target, template string, newest int64, used map[TemplateVersion]struct{}) error {
	versions, err := ListVersions(ctx, t, &ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateId: &template, MaxVersion: new(strconv.FormatInt(newest, 10))})
	var old []string
	for _, v := range versions {
		if number := *v.VersionNumber; number <= newest && !lo.FromPtr(v.DefaultVersion) && !lo.HasKey(used, TemplateVersion{template, number}) {
			old = append(old, strconv.FormatInt(number, 10))
		}
	}
	w := direct.Writes{Err: err}
	direct.InBatches(&w, old, 200, func(batch []string) error {
		out, err := Client(t).DeleteLaunchTemplateVersions(ctx, &ec2.DeleteLaunchTemplateVersionsInput{LaunchTemplateId: &template, Versions: batch})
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
	return w.Err
}
