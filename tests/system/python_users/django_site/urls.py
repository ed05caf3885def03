import os

from django.contrib import admin
from django.http import JsonResponse
from django.urls import path

from shop.models import Order
from shop.views import place_order


class Children(admin.TabularInline):
    model = Order
    extra = 1


def place_many(request):
    orders = [Order.objects.create(), *Order.objects.bulk_create(Order() for _ in range(50))]
    return JsonResponse({"pid": os.getpid(), "ids": [order.id for order in orders]})


admin.site.register(Order, inlines=[Children], list_display=["id", "note"], search_fields=["id"])
urlpatterns = [path("admin/", admin.site.urls), path("many", place_many),
               path("orders/<int:parent>", place_order, name="place")]
