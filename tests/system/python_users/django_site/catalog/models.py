from django.contrib.contenttypes.fields import GenericRelation
from django.db import models

from oncely.django import SnowflakeField


class Keyed(models.Model):
    id = SnowflakeField(primary_key=True)

    class Meta:
        abstract = True


class Product(Keyed):
    name = models.CharField(max_length=20, blank=True)
    orders = models.ManyToManyField("shop.Order", blank=True, related_name="products")
    mentions = GenericRelation("reviews.Mention")


class Book(Product):
    pass
