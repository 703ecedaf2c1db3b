"""Python runs this before moto_server. It changes none of moto's answers, and spares it work that took most of its time."""

from functools import cache
from types import SimpleNamespace

import jsonpath_ng.ext
from boto3 import Session
from moto.ec2.models.core import TaggedEC2Resource
from moto.ec2.models.tags import TagBackend
from moto.eks import utils as eks


def get_own_tags(resource):
    own = {resource.id: resource.ec2_backend.tags.get(resource.id, {})}
    return TagBackend.describe_tags(SimpleNamespace(tags=own))


# moto searches every tag of the account for each instance that a filter looks at.
TaggedEC2Resource.get_tags = get_own_tags
# It builds a parser for each event that it delivers, and loads the SDK's endpoints for each cluster that it creates.
jsonpath_ng.ext.parse = cache(jsonpath_ng.ext.parse)
eks.Session = cache(Session)
