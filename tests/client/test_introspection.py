"""Editors, `help` and `create_autospec` evaluate annotations, which must not name what is imported only for typing."""

import inspect

import pytest

import adapsne_client
from adapsne_client.admin import Admin

PUBLIC = [Admin, *filter(callable, (getattr(adapsne_client, name) for name in adapsne_client.__all__))]


@pytest.mark.parametrize("public", PUBLIC, ids=lambda public: public.__name__)
def test_signatures_can_be_read(public):
    for function in filter(inspect.isfunction, [public, *vars(public).values()]):
        if function.__module__.startswith("adapsne") and function.__name__ != "__annotate__":
            assert inspect.signature(function).return_annotation is not inspect.Signature.empty
