"""A real Django project on PostgreSQL, made of the manual's examples and a few more apps."""

import shutil

from frameworks import Project
from test_python import USERS

SETUP = """
import django, io, json
django.setup()
from django.core.exceptions import ImproperlyConfigured, ValidationError
from django.core.management import call_command
from django.db import DatabaseError, IntegrityError, connection, models
from django.http import JsonResponse
from django.test import Client, override_settings
from catalog.models import Book, Product
from reviews.models import Mention, Review
from shop.models import Order
"""
MIGRATE = """
call_command("makemigrations", "shop", "catalog", "reviews", verbosity=0)
call_command("migrate", verbosity=0)
"""


def django_project(box, postgres, versions):
    project = Project(box, postgres, versions)
    shutil.copytree(USERS / "django_site", box.folder, dirs_exist_ok=True)
    project.add_examples("shop/models.py", "shop/views.py", "shop/tests.py")
    for app in "shop", "catalog", "reviews":
        project.append(f"{app}/__init__.py", "")
    database = {"ENGINE": "django.db.backends.postgresql", "NAME": "postgres", "USER": "postgres",
                "HOST": "127.0.0.1", "PORT": postgres.port, "OPTIONS": {"options": project.options},
                "TEST": {"NAME": project.schema}}
    project.append("settings.py", f"DATABASES = {dict(default=database)}\n")
    box.env["DJANGO_SETTINGS_MODULE"] = "settings"
    return project
