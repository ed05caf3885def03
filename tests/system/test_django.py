"""oncely.django in a real project on PostgreSQL."""

import pytest

from django_project import MIGRATE, SETUP, django_project
from frameworks import VERSIONS

pytestmark = pytest.mark.server

NO_MORE_MIGRATIONS = 'call_command("makemigrations", check=True, dry_run=True, verbosity=0)'


@pytest.fixture(params=VERSIONS)
def site(request, box, shared_server):
    """A project that names no registry yet."""
    return django_project(box, shared_server("postgresql"), request.param)


@pytest.fixture
def shop(site):
    """A project with the manual's setting."""
    site.add_examples("settings.py")
    return site


def test_all_but_a_new_id_works_without_a_registry(site):
    site.run(SETUP, MIGRATE, """
        from django.forms import modelform_factory
        call_command("check", fail_level="WARNING")
        assert "note" in str(modelform_factory(Order, fields="__all__")())
        Order().full_clean()
        Order(id=7).save()
        Order.objects.get().save()
        with raises(ImproperlyConfigured, "set ONCELY_REGISTRY, or add ONCELY ="):
            Order.objects.create()
    """)
    site.run(SETUP, NO_MORE_MIGRATIONS)
    written = (site.box.folder / "shop/migrations/0001_initial.py").read_text()
    assert "oncely.django.SnowflakeField(primary_key=True, serialize=False)" in written
    assert site.id_columns() == "bigint||NO"
    assert not site.box.local_file.exists()


def test_the_setting_and_the_variables_choose_the_generator(site):
    site.run(SETUP, """
        from oncely.django import SnowflakeField, next_id
        def node(**setting):
            with override_settings(ONCELY=setting):
                return oncely.Layout().decompose(next_id()).node
        assert node(NODE=3) == 9
        assert node(REGISTRY=os.environ["ONCELY_REGISTRY"], NODE=3) == 3
        with raises(ImproperlyConfigured, "nodez"):
            node(NODEZ=3)
        with raises(ImproperlyConfigured, "password_file=FILE"):
            node(TOKEN="x")
        with override_settings(ONCELY="local"), raises(ImproperlyConfigured, "must be a dict"):
            next_id()
        with override_settings(ONCELY={"NAMESPACE": "late"}):
            with raises(oncely.NamespaceMissingError):
                next_id()
            oncely.Admin(os.environ["ONCELY_REGISTRY"], namespace="late").create_namespace()
            next_id()
        for wrong in {"primary_key": False}, {"default": next_id}:
            with raises(TypeError, "always a primary key"):
                SnowflakeField(**wrong)
        assert SnowflakeField(editable=True).clone().editable
        next_id()
    """, env={"ONCELY_REGISTRY": site.registry, "ONCELY_NODE": "9"})
    assert site.holders() == []


def test_a_create_never_overwrites_a_row(shop):
    shop.run(SETUP, MIGRATE, """
        from unittest import mock
        first, copied = Order.objects.create(note="first"), Order.objects.create(note="second")
        product = Product.objects.create(name="first")
        copied.id = None
        with mock.patch("oncely.django.next_id", lambda: first.id):
            for new in Order(), Order(id=first.id), copied:
                with raises(IntegrityError):
                    new.save()
        with mock.patch("oncely.django.next_id", lambda: product.id), raises(IntegrityError):
            Book().save()
        copied.id = None
        copied.save()
        copied.note = "third"
        copied.save()
        assert [row.note for row in Order.objects.order_by("id")] == ["first", "second", "third"]
        assert Product.objects.get().name == "first"
    """)


def test_a_forced_update_changes_a_row_or_fails_as_with_a_big_auto_field(shop):
    shop.run(SETUP, MIGRATE, """
        from django.contrib.auth.models import Group
        for model, name in (Group, "name"), (Order, "note"), (Product, "name"), (Book, "name"):
            for forced in {"update_fields": [name]}, {"force_update": True}:
                row = model.objects.create()
                model(pk=row.pk, **{name: "changed"}).save(**forced)
                assert list(model.objects.values_list("pk", name)) == [(row.pk, "changed")]
                stale = model.objects.get()
                row.delete()
                if model is Book and "force_update" in forced:
                    continue  # Django does not force the update of a parent's table, with any key
                absent = model(pk=stale.pk)
                for missing in absent, stale:
                    with raises(DatabaseError, "did not affect any rows"):
                        missing.save(**forced)
                for keyless in [model()] if model is Book else [model(), row]:
                    with raises(ValueError, "no primary key"):
                        keyless.save(**forced)
                    assert keyless.pk is None
                assert not model.objects.exists()

        absent = Order(id=7)
        with raises(DatabaseError):
            absent.save(update_fields=["note"])
        Order.objects.create(id=7)
        with raises(IntegrityError):
            absent.save()

        class Audited(models.Model):
            id = oncely.django.SnowflakeField(primary_key=True)
            class Meta:
                app_label = "shop"
            def save_base(self, **options):
                self.saved = True
        audited = Audited()
        audited.save()
        assert audited.saved
    """)


def test_a_bulk_create_that_meets_a_conflict_leaves_an_unused_id(shop):
    shop.run(SETUP, MIGRATE, """
        connection.cursor().execute("CREATE UNIQUE INDEX ON shop_order (note)")
        row = Order.objects.create(note="a")
        ways = [{"ignore_conflicts": True},
                {"update_conflicts": True, "unique_fields": ["note"], "update_fields": ["parent"]}]
        for way in ways[:1 if django.VERSION < (4, 1) else 2]:
            twin, = Order.objects.bulk_create([Order(note="a")], **way)
            assert twin.id > row.id == Order.objects.get().id
    """)


@pytest.mark.parametrize("database", ["postgresql", "sqlite"])
def test_a_number_that_is_no_bigint_matches_no_key(shop, database):
    if database == "sqlite":
        shop.append("settings.py", 'DATABASES["default"] = '
                    '{"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}\n')
    shop.run(SETUP, MIGRATE, """
        from django.test.utils import CaptureQueriesContext
        edges = [-2**63, 2**63 - 1]
        for key in edges:
            Order.objects.create(id=key, parent_id=key).full_clean()
        def found(**lookup):
            return [order.id for order in Order.objects.filter(**lookup).order_by("id")]
        for number in 2**63, 10**25, 10**400, -2**63 - 1, -10**25:
            below, above = (edges, []) if number > 0 else ([], edges)
            for huge in number, str(number):
                with CaptureQueriesContext(connection) as queries:
                    assert found(pk=huge) == []
                assert len(queries) == 0
                assert list(Order.objects.exclude(pk=huge)) and not Book.objects.filter(pk=huge)
                for name in "id", "parent":
                    assert found(**{name: huge}) == []
                    assert found(**{f"{name}__in": [huge, edges[0] + 1, edges[1]]}) == edges[1:]
                    assert found(**{f"{name}__lt": huge}) == below
                    assert found(**{f"{name}__gte": huge}) == above
                with raises(ValidationError, "not an ID"):
                    Order(id=huge).full_clean()
                with raises((DatabaseError, OverflowError)):
                    Order(id=huge).save()
        assert found(id__range=(-10**25, 10**25)) == edges
    """)


def test_a_log_handler_can_save_rows(shop):
    shop.run(SETUP, MIGRATE, """
        class Save(logging.Handler):
            def emit(self, record):
                Order.objects.create(note=record.event)
        logging.getLogger("oncely").addHandler(Save())
        Order.objects.create(note="first")
    """)
    assert {"first", "claimed"} <= set(shop.sql("SELECT note FROM shop_order").split())
    assert shop.holders() == []


def test_a_password_in_the_setting_gets_a_warning_and_stays_out_of_tracebacks(site):
    site.run(SETUP, MIGRATE, """
        from django.core.checks import run_checks
        from django.views.debug import ExceptionReporter
        for url, warned in [("oncely://:s3cret@db:1", True), ("etcd://me:s3cret@a,b", True),
                            ("postgresql://db/ids?password=s3cret", True), ("local", False),
                            ("oncely://db?password_file=/a@b", False), ("mysql://me@db:1", False)]:
            with override_settings(ONCELY={"REGISTRY": url, "LABEL": "me@shop"}):
                assert [found.id for found in run_checks()] == ["oncely.W001"] * warned, url
        with override_settings(ONCELY={"REGISTRY": "oncely://:s3cret@127.0.0.1:1", "NODEZ": 1}):
            try:
                Order.objects.create()
            except ImproperlyConfigured:
                frames = ExceptionReporter(None, *sys.exc_info()).get_traceback_frames()
        shown = str([frame["vars"] for frame in frames if frame["function"] != "<module>"])
        assert "registry" in shown and "s3cret" not in shown
    """)


def test_relations_queries_fixtures_and_pickles(shop):
    shop.run(SETUP, MIGRATE, """
        a, b, c = Order.objects.bulk_create(Order() for _ in range(3))
        assert a.id < b.id < c.id
        book = Book.objects.create()
        for _ in range(2):
            book.orders.add(a, int(b.id), str(c.id))
        book.orders.set([int(a.id), b.id])
        b.parent = c.parent = a
        Order.objects.bulk_update([b, c], ["parent"])
        Mention.objects.create(subject=Product.objects.get())
        Review.objects.create(book=book)

        def check_rows():
            product = Product.objects.prefetch_related("orders__parent", "mentions").get()
            assert {order: order.parent for order in product.orders.all()} == {a: None, b: a}
            assert len(product.mentions.all()) == 1
            assert Mention.objects.prefetch_related("subject").get().subject == product
            assert Review.objects.select_related("book").get(book=int(book.id)).book == book
        check_rows()
        assert Order.objects.in_bulk([int(a.id)]) == {a.id: a}
        assert Order.objects.filter(id__range=(int(a.id), b.id), id__gt=a.id).get() == b
        assert Order.objects.get(id__in=Order.objects.values("parent")) == a
        assert Order.objects.filter(id__gt=models.F("parent_id")).count() == 2
        with raises(TypeError, "float"):
            Order.objects.get(id=float(a.id))
        with raises(ValueError, "digits"):
            Order.objects.get(id="1e5")
        with raises(ValidationError, "not an ID"):
            Order(id="x").full_clean()
        twin = pickle.loads(pickle.dumps(b))
        assert twin == b and type(twin.id) is type(twin.parent_id) is oncely.Id
        assert list(pickle.loads(pickle.dumps(Order.objects.filter(id=a.id)))) == [a]

        for name in "rows.json", "rows.xml":
            call_command("dumpdata", "shop", "catalog", "reviews", output=name, format=name[5:])
            Order.objects.all().delete(), Product.objects.all().delete()
            call_command("loaddata", name)
            check_rows()
        with open("new.json", "w") as file:
            json.dump([{"model": "shop.order", "fields": {"note": "new"}}], file)
        call_command("loaddata", "new.json")
        assert Order.objects.get(note="new").id > book.id
    """)


def test_ids_reach_javascript_unchanged(shop, javascript):
    replies = shop.run(SETUP, MIGRATE, """
        from django.core.serializers import serialize
        from django.urls import reverse
        from rest_framework import renderers, serializers
        class Serializer(serializers.ModelSerializer):
            class Meta:
                model, fields = Order, ["id", "parent"]
        def show(rows):
            print(JsonResponse(list(rows), safe=False).content.decode())

        first, *others = Order.objects.bulk_create(Order() for _ in range(120))
        placed = Client().get(reverse("place", args=[others[0].id])).json()
        posted = Serializer(data={"parent": str(others[1].id)})
        posted.is_valid(raise_exception=True)
        posted.save()
        show([*({"id": new.id, "parent": None} for new in [first, *others]), placed, posted.data])
        orders = Order.objects.order_by("id")
        show({"id": order.id, "parent": order.parent_id} for order in orders.only("note"))
        show(orders.values("id", "parent"))
        show({"id": row["pk"], **row["fields"]} for row in json.loads(serialize("json", orders)))
        print(renderers.JSONRenderer().render(Serializer(orders, many=True).data).decode())

        book = Book.objects.create()
        book.orders.add(first)
        for value in [Order(id=5).id, Review(book_id=5).book_id, book.pk,
                      Product.orders.through(order_id=5).order_id,
                      Review.objects.create(book=book).book_id,
                      *Review.objects.values_list("book", "book__orders").get(),
                      Book.objects.annotate(
                          reviewed=models.Subquery(Review.objects.values("book"))).get().reviewed,
                      *orders.aggregate(models.Max("id")).values()]:
            assert type(value) is oncely.Id, value
        assert type(Review(id=5).id) is type(Mention(content_type_id=5).content_type_id) is int
    """).splitlines()
    parsed = javascript("""console.log(JSON.stringify(input.map(reply =>
        JSON.parse(reply).map(row => `${row.id}|${row.parent ?? ""}`))))""", replies)
    stored = shop.sql("SELECT id, parent_id FROM shop_order ORDER BY id").split()
    assert len(stored) == 122 and parsed == [stored] * 5


def test_the_admin_adds_lists_changes_and_deletes(shop):
    shop.run(SETUP, MIGRATE, """
        from django.contrib.auth.models import User
        client, orders = Client(), "/admin/shop/order/"
        client.force_login(User.objects.create_superuser("admin"))
        def post(path, **fields):
            inline = {"order_set-TOTAL_FORMS": 1, "order_set-INITIAL_FORMS": 0}
            inline.update({name.replace("child_", "order_set-0-"): fields[name] for name in fields})
            if "child_id" in fields:
                inline["order_set-INITIAL_FORMS"] = 1
            assert client.post(orders + path, inline).status_code == 302

        assert client.get(orders + "add/").status_code == 200
        post("add/", note="parent", child_note="child")
        parent, child = Order.objects.order_by("id")
        assert child.parent == parent
        assert f">{child.id}</a>" in client.get(orders, {"q": child.id}).content.decode()
        assert f'value="{child.id}"' in client.get(f"{orders}{parent.id}/change/").content.decode()
        post(f"{parent.id}/change/", note="a", child_id=child.id, child_note="b")
        assert dict(Order.objects.values_list("id", "note")) == {parent.id: "a", child.id: "b"}
        assert client.get(orders + "junk/change/").status_code == 302
        post(f"{parent.id}/delete/", post="yes")
        assert not Order.objects.exists()
    """)


def test_the_field_replaces_a_big_auto_field(shop):
    path = shop.box.folder / "shop/models.py"
    source = path.read_text()
    path.write_text(source.replace("id = SnowflakeField(primary_key=True)", ""))
    shop.run(SETUP, MIGRATE, """
        Product.objects.create().orders.add(Order.objects.create(parent=Order.objects.create()))
    """)
    path.write_text(source)
    if shop.run("import django; print(django.__version__)").startswith("3.2"):
        shop.add_examples("shop/migrations/0002_snowflake.py")
    shop.run(SETUP, """
        assert Order.objects.create(parent_id=2).id > 2**53  # before the migration
    """, MIGRATE, """
        new = Order.objects.create(parent_id=1)
        assert list(Order.objects.order_by("id").values_list("parent", flat=True)) == [
            None, "1", "2", "1"]
        assert Product.objects.get().orders.get().id == "2" < new.id
        for orphan in Order(parent_id=99), Product.orders.through(product_id=1, order_id=99):
            with raises(IntegrityError):
                orphan.save()
        with raises(IntegrityError, "null"):
            connection.cursor().execute("INSERT INTO shop_order (note) VALUES ('')")
    """, NO_MORE_MIGRATIONS)
    assert shop.sql("SELECT count(*) FROM pg_constraint WHERE confrelid = 'shop_order'::regclass"
                    ) == "2"


def test_the_manuals_test_passes_without_a_registry(site):
    site.run(SETUP, MIGRATE)
    result = site.box.execute([site.python, "-m", "django", "test", "--keepdb", "shop"])
    assert "Ran 1 test" in result.stderr
