"""Launch templates and their versions."""
from moto.core.responses import ActionResult
from moto.ec2.exceptions import EC2ClientError, InvalidLaunchTemplateVersionNotFound
from moto.ec2.models.launch_templates import LaunchTemplate as Template
from moto.ec2.responses import EC2Response
from moto.ec2.utils import parse_user_data

from .patching import corrects


def paged(response, old, field):
    size, start = response._get_int_param("MaxResults", 200), int(response._get_param("NextToken") or 0)
    response._get_int_param = lambda name, default=None: 10**6 if name == "MaxResults" else default
    items = old(response).result[field]
    more = start + size < len(items)
    return ActionResult({field: items[start:start + size], "NextToken": str(start + size) if more else None})


@corrects(EC2Response)
def describe_launch_templates(old, self):
    """Long lists are paged, not cut."""
    return paged(self, old, "LaunchTemplates")


@corrects(EC2Response)
def describe_launch_template_versions(old, self):
    """Long lists are paged, not cut, deleted versions are gone, and each bound applies by itself."""
    least, most = int(self.params.pop("MinVersion", 0)), float(self.params.pop("MaxVersion", "inf"))
    result = paged(self, old, "LaunchTemplateVersions").result
    asked = set(self._get_param("Versions", []))
    kept = []
    for item in (v for v in result["LaunchTemplateVersions"] if least <= v["VersionNumber"] <= most):
        number = item["VersionNumber"]
        if number not in self.ec2_backend.get_launch_template(item["LaunchTemplateId"]).deleted:
            kept.append(item)
        elif str(number) in asked:
            raise InvalidLaunchTemplateVersionNotFound(template_id=item["LaunchTemplateId"], version=number)
    return ActionResult({**result, "LaunchTemplateVersions": kept})


@corrects(EC2Response)
def delete_launch_template_versions(_, self):
    """The call exists, and spares the default version."""
    name, backend = self._get_param("LaunchTemplateName"), self.ec2_backend
    template = backend.get_launch_template_by_name(name) if name else backend.get_launch_template(self._get_param("LaunchTemplateId"))
    done, refused = [], []
    for number in map(int, self._get_param("Versions", [])):
        item = {"LaunchTemplateId": template.id, "LaunchTemplateName": template.name, "VersionNumber": number}
        if number == template.default_version_number:
            refused.append({**item, "ResponseError": {"Code": "unexpectedError", "Message": "default version"}})
        else:
            template.deleted |= {number}
            done.append(item)
    return ActionResult({"SuccessfullyDeletedLaunchTemplateVersions": done, "UnsuccessfullyDeletedLaunchTemplateVersions": refused})


@corrects(EC2Response)
def create_launch_template_version(old, self):
    """SourceVersion supplies the fields that the request leaves out."""
    answer = old(self)
    made = answer.result["LaunchTemplateVersion"]
    if source := self._get_param("SourceVersion"):
        template = self.ec2_backend.get_launch_template(made["LaunchTemplateId"])
        source = made["VersionNumber"] - 1 if source == "$Latest" else source
        data = made["LaunchTemplateData"]
        data.update({**template.get_version(source).data, **data})
    return answer


@corrects(EC2Response)
def delete_launch_template(old, self):
    """An unknown id has its own code."""
    if (template_id := self._get_param("LaunchTemplateId")) and template_id not in self.ec2_backend.launch_templates:
        raise EC2ClientError("InvalidLaunchTemplateId.NotFound", f"The launch template ID '{template_id}' does not exist")
    return old(self)


@corrects(Template)
def create_version(old, self, data, description):
    """Every version's user data can be launched, and the template's own tags stay out of its data."""
    if isinstance(data.get("UserData"), str):
        data["UserData"] = parse_user_data(data["UserData"])
    if "TagSpecifications" in data:
        data["TagSpecifications"] = [s for s in data["TagSpecifications"] if s["ResourceType"] != "launch-template"]
    return old(self, data, description)


Template.deleted = frozenset()
Template.tags = property(lambda self: self.get_tags(), lambda self, _: None)  # Current tags, not those at creation.
