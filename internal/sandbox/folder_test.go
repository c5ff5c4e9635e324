package sandbox_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/upup/upup/internal/sandbox"
)

func open(t *testing.T, dir string) *fixture {
	account := must(sandbox.Open(dir))
	t.Cleanup(func() { must(0, account.Close()) })
	return on(t, account)
}

func accountFile(dir string) string { return filepath.Join(dir, "account.jsonl") }

func (f *fixture) addresses() []string {
	return each(must(f.ec2.DescribeAddresses(ctx, nil)).Addresses, func(a types.Address) string { return *a.AllocationId })
}

func TestNewFolderHasTheExamples(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "sandbox")
	f := open(t, dir)
	subnets := must(f.ec2.DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{Filters: where("vpc-id", "vpc-0123456789abcdef0")})).Subnets
	sameSet(f, "subnets", each(subnets, func(s types.Subnet) string { return *s.SubnetId + " " + *s.AvailabilityZone + " " + *s.CidrBlock }),
		"subnet-0123456789abcdef0 us-east-1a 10.0.0.0/20", "subnet-0123456789abcdef1 us-east-1b 10.0.16.0/20")
	equal(f, "cluster's VPC", *must(f.eks.DescribeCluster(ctx, &eks.DescribeClusterInput{Name: new("example")})).Cluster.ResourcesVpcConfig.VpcId, "vpc-0123456789abcdef0")
	equal(f, "modes", []fs.FileMode{must(os.Stat(dir)).Mode().Perm(), must(os.Stat(accountFile(dir))).Mode().Perm()}, []fs.FileMode{0o700, 0o600})
}

func TestJournalAndSnapshotGiveTheSameAccount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		writer, early := open(t, dir), open(t, dir)
		for _, k := range taggables(writer) {
			k.create(tagged(k.resource, "a", "1"))
		}
		n := writer.network()
		writer.balancer(n)
		writer.refused("InvalidSubnet.Conflict")(writer.ec2.CreateSubnet(ctx, &ec2.CreateSubnetInput{VpcId: n.vpc, CidrBlock: new("10.0.0.0/24")}))
		must(writer.iam.CreateRole(ctx, &iam.CreateRoleInput{RoleName: nodes, AssumeRolePolicyDocument: new(trust)}))
		must(writer.s3.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: nodes}))
		must(writer.s3.PutObject(ctx, &s3.PutObjectInput{Bucket: nodes, Key: nodes, Body: strings.NewReader("\xff body")}))
		in := groupInput(n, writer.template("nodes", types.RequestLaunchTemplateData{}), 3)
		writer.account.SetConditions(sandbox.Conditions{Lag: time.Second})
		must(writer.asg.CreateAutoScalingGroup(ctx, in))
		must(writer.asg.DeleteAutoScalingGroup(ctx, &autoscaling.DeleteAutoScalingGroupInput{AutoScalingGroupName: nodes, ForceDelete: new(true)}))
		time.Sleep(time.Second)
		must(writer.asg.CreateAutoScalingGroup(ctx, in))
		time.Sleep(time.Second)

		inventory, group := writer.account.Inventory(), setFields(writer.group())
		same := func(what string, f *fixture) {
			equal(f, what, f.account.Inventory(), inventory)
			equal(f, what, setFields(f.group()), group)
			equal(f, what, string(must(io.ReadAll(must(f.s3.GetObject(ctx, &s3.GetObjectInput{Bucket: nodes, Key: nodes})).Body))), "\xff body")
		}
		same("caught up", early)
		same("replayed", open(t, dir))
		must(0, writer.account.Close())
		equal(writer, "lines once closed", bytes.Count(must(os.ReadFile(accountFile(dir))), []byte("\n")), 2)
		same("from the snapshot", open(t, dir))
		same("after another's snapshot", early)
	})
}

func TestReadsChangeNothing(t *testing.T) {
	dir := t.TempDir()
	must(open(t, dir).ec2.AllocateAddress(ctx, nil))
	before := must(os.ReadFile(accountFile(dir)))
	f := open(t, dir)
	must(connect(t, f.account.Config(), "eu-west-1").ec2.DescribeVpcs(ctx, nil))
	f.refused("InvalidVpc.Range")(f.ec2.CreateVpc(ctx, &ec2.CreateVpcInput{CidrBlock: new("10.0.0.0/8")}))
	must(0, f.account.Close())
	equal(f, "file", must(os.ReadFile(accountFile(dir))), before)
}

func TestOpenersShareOneAccount(t *testing.T) {
	dir := t.TempDir()
	var writers sync.WaitGroup
	for range 8 {
		writers.Go(func() {
			f := on(t, must(sandbox.Open(dir)))
			for range 20 {
				must(f.ec2.AllocateAddress(ctx, nil))
			}
			must(0, f.account.Close())
		})
	}
	writers.Wait()
	f := open(t, dir)
	equal(f, "addresses", len(f.addresses()), 160)
}

func TestKilledProcessKeepsAcknowledgedWrites(t *testing.T) {
	const variable = "UPUP_TEST_WRITER_FOLDER"
	if dir := os.Getenv(variable); dir != "" {
		for f := open(t, dir); ; {
			fmt.Println(*must(f.ec2.AllocateAddress(ctx, nil)).AllocationId)
		}
	}
	dir := t.TempDir()
	writer := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	writer.Env = append(os.Environ(), variable+"="+dir)
	lines := bufio.NewScanner(must(writer.StdoutPipe()))
	must(0, writer.Start())
	var acknowledged []string
	for lines.Scan() {
		if acknowledged = append(acknowledged, lines.Text()); len(acknowledged) == 100 {
			must(0, writer.Process.Kill())
		}
	}
	_ = writer.Wait()

	f := open(t, dir)
	kept := f.addresses()
	if len(acknowledged) < 100 || len(kept) < len(acknowledged) || !slices.Equal(kept[:len(acknowledged)], acknowledged) {
		t.Errorf("acknowledged %v, kept %v", acknowledged, kept)
	}
}

func TestUnfinishedLineDoesNotCount(t *testing.T) {
	dir := t.TempDir()
	first := open(t, dir)
	must(first.ec2.AllocateAddress(ctx, nil))
	must(0, os.WriteFile(accountFile(dir), append(must(os.ReadFile(accountFile(dir))), `{"Action":"`+strings.Repeat("x", 5000)...), 0o600))
	must(open(t, dir).ec2.AllocateAddress(ctx, nil))
	equal(first, "addresses", len(first.addresses()), 2)
	equal(first, "addresses on reopening", len(open(t, dir).addresses()), 2)
}

func TestUnreadableFoldersAreRefused(t *testing.T) {
	for content, want := range map[string]string{
		`{"Version":2}` + "\n{}\n":          "upgrade upup",
		`{"Version":1}` + "\n":              "damaged",
		`{"Version":1}` + "\n{}\nrubbish\n": "damaged",
		"":                                  "damaged",
	} {
		dir := t.TempDir()
		must(0, os.WriteFile(accountFile(dir), []byte(content), 0o600))
		if _, err := sandbox.Open(dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
}
