"""IAM roles and instance profiles."""
from moto.iam.exceptions import LimitExceededException, NotFoundException
from moto.iam.models import AWSManagedPolicy, IAMBackend, ManagedPolicy

from .patching import corrects


@corrects(IAMBackend)
def attach_role_policy(old, self, policy_arn, role_name):
    """A managed policy that the mock does not have, AWS's own among them, is taken as given. A role holds ten."""
    if len({policy_arn, *self.get_role(role_name).managed_policies}) > 10:
        raise LimitExceededException("Cannot exceed quota for PoliciesPerRole: 10")
    owner, found, path_and_name = policy_arn.partition(":policy/")
    if found and policy_arn not in self.managed_policies:
        account, (path, _, name) = owner.rpartition(":")[2], f"/{path_and_name}".rpartition("/")
        sort = AWSManagedPolicy if account == "aws" else ManagedPolicy
        self.managed_policies[policy_arn] = sort(name, account_id=account, region=self.region_name, path=f"{path}/", document="{}")
    old(self, policy_arn, role_name)


@corrects(IAMBackend)
def remove_role_from_instance_profile(old, self, profile_name, role_name):
    """A role that is not in the profile is refused."""
    if self.get_role(role_name) not in self.get_instance_profile(profile_name).roles:
        raise NotFoundException(f"The role with name {role_name} cannot be found.")
    old(self, profile_name, role_name)
