"""Instances, and what a group's launch gives them."""
from moto.autoscaling import models as scaling
from moto.autoscaling.models import FakeAutoScalingGroup as Group
from moto.ec2.exceptions import InvalidInstanceIdError
from moto.ec2.models import instances
from moto.ec2.responses import EC2Response
from moto.ec2.utils import convert_tag_spec

from .patching import corrects


@corrects(Group)
def replace_autoscaling_group_instances(old, self, count, propagated):
    """A launch records its template version, tags volumes and interfaces, and lets the group's tags win."""
    group_tags, before = dict(propagated), len(self.instance_states)
    old(self, count, propagated)
    if not self.ec2_launch_template:
        return
    version = self.ec2_launch_template.get_version(self.launch_template_version)
    tags = convert_tag_spec(version.data.get("TagSpecifications", []))
    backend = self.ec2_backend
    for state in self.instance_states[before:]:
        instance = state.instance
        state.launched_from = {"LaunchTemplateId": version.template.id, "LaunchTemplateName": version.template.name,
                               "Version": str(version.number)}
        backend.tags[instance.id] = {
            **tags.get("instance", {}), **group_tags, "aws:autoscaling:groupName": self.name,
            "aws:ec2launchtemplate:id": version.template.id, "aws:ec2launchtemplate:version": str(version.number)}
        mapped = {mapping["DeviceName"] for mapping in version.data.get("BlockDeviceMappings", [])}
        if mapped and "/dev/sda1" not in mapped:  # moto gives every instance a root volume of this name.
            backend.volumes.pop(instance.block_device_mapping.pop("/dev/sda1").volume_id)
        volumes = [device.volume_id for device in instance.block_device_mapping.values()]
        backend.create_tags(volumes, tags.get("volume", {}))
        backend.create_tags([nic.id for nic in instance.nics.values()], tags.get("network-interface", {}))


@corrects(instances.Instance)
def terminate(old, self):
    """An instance's first interface goes with it."""
    if first := self.nics.get(0):
        self.ec2_backend.enis.pop(first.id, None)
    return old(self)


scaling.InstanceState.launched_from = None
scaling.InstanceState.launch_template = property(lambda self: self.launched_from)


@corrects(EC2Response)
def create_tags(old, self):
    """One unknown instance fails the whole call."""
    wanted = {r for r in self._get_param("Resources", []) if r.startswith("i-")}
    if missing := wanted and wanted - {i.id for i in self.ec2_backend.all_instances()}:
        raise InvalidInstanceIdError(sorted(missing))
    return old(self)
