"""oncely.sqlalchemy on PostgreSQL, and the value and lazy opening that it shares with Django."""

import pytest

from frameworks import VERSIONS, Project

pytestmark = pytest.mark.server

SETUP = """
import json, warnings
import sqlalchemy as sa
from sqlalchemy.orm import Session
from oncely.sqlalchemy import SnowflakeType, configure, next_id
from tables import Base, Order, events
warnings.simplefilter("error", sa.exc.SAWarning)  # such as the one for a type that is not cacheable
engine = sa.create_engine(os.environ["DATABASE"], future=True)
"""


@pytest.fixture(params=VERSIONS)
def project(request, box, shared_server):
    project = Project(box, shared_server("postgresql"), request.param)
    project.add_examples("tables.py", "start.py", "values.py")
    box.env["DATABASE"] = (f"postgresql://postgres@{project.postgres.endpoint}/postgres"
                           f"?options={project.options}")
    return project


def test_the_orm_and_core_insert_and_query(project, javascript):
    reply = project.run(SETUP, """
        import start
        Base.metadata.create_all(engine)
        with Session(engine) as session:
            order = Order(children=[Order() for _ in range(120)])
            session.add(order)
            session.flush()
            assert order.id < order.children[0].id and order.children[0].parent_id == order.id
            print(json.dumps([[row.id, row.parent_id] for row in [order, *order.children]]))
            session.commit()
            for key in order.id, int(order.id), str(order.id):
                assert session.get(Order, key) is order
            assert type(order.id) is type(order.children[0].parent_id) is oncely.Id
        with engine.begin() as connection:
            first, = connection.execute(events.insert().values(note="one")).inserted_primary_key
            connection.execute(events.insert(), [{"note": "many"}] * 3)
            connection.execute(events.insert().values([{"note": "values"}] * 3))
            ids = connection.scalars(sa.select(events.c.id).order_by(events.c.id)).all()
            assert len(ids) == 7 and ids[0] == first and {type(id) for id in ids} == {oncely.Id}
            query = sa.select(sa.func.max(events.c.id)).where(
                events.c.id.in_([int(first), ids[1]]), events.c.id.between(0, ids[-1]))
            assert connection.scalar(query) == ids[1]
            assert f"IN ({first}, " in str(query.compile(compile_kwargs={"literal_binds": True}))
            for wrong in float(first), "1 OR true":
                with raises(sa.exc.StatementError, "digits"):
                    connection.execute(events.select().where(events.c.id == wrong))
    """)
    parsed = javascript('console.log(JSON.stringify(JSON.parse(input).map(row => row.join("|"))))',
                        reply)
    assert parsed == project.sql("SELECT id, parent_id FROM orders ORDER BY id").split()
    assert project.id_columns() == "bigint||NO" and project.holders() == []


def test_a_session_has_one_object_for_a_row_however_its_key_is_given(project):
    project.run(SETUP, """
        Order()  # the classes below come after the mappers were first configured
        class Line(Base):
            __tablename__ = "lines"
            order_id = sa.Column(sa.ForeignKey("orders.id"), primary_key=True)
            number = sa.Column(sa.Integer, primary_key=True)
            stock_id = sa.Column(sa.ForeignKey("stock.id"))
            order = sa.orm.relationship(Order)
        Line()
        class Stock(Base):
            __tablename__ = "stock"
            key = sa.Column("id", SnowflakeType, primary_key=True, default=iter(range(9)).__next__)
            count = sa.Column(sa.Integer, default=0)
        class Food(Stock):
            __tablename__ = "food"
            key = sa.Column("id", sa.ForeignKey("stock.id"), primary_key=True)
        Stock.added = sa.Column(SnowflakeType)
        Base.metadata.create_all(engine)

        for start, given in (100, int), (200, str), (300, "0{}".format), (400, oncely.Id):
            a, b, c = map(given, range(start, start + 3))
            with Session(engine) as session:
                order, line = Order(id=a), Line(order_id=a, number=1, stock_id=a)
                stock = [Stock(key=a, added=a), Food(key=b, added=a), Stock(), Food(),
                         session.merge(Stock(key=c))]
                session.add_all([order, *stock])
                session.flush()
                session.add(line)
                session.flush()
                assert {type(value) for value in [
                    order.id, line.order_id, line.stock_id, stock[0].added, stock[1].added,
                    *(item.key for item in stock)]} == {oncely.Id} and type(line.number) is int
                assert session.get(Line, (a, 1)) is line and line.order is order
                for item in stock:
                    key = given(int(item.key))
                    item.count += 1
                    session.query(Stock).filter_by(key=key).one().count += 1
                    session.get(Stock, key).count += 1
                    assert session.merge(type(item)(key=key)) is item
                order.parent_id = sa.select(sa.func.max(Order.id)).scalar_subquery()
                session.commit()
                assert [item.count for item in stock] == [3] * 5 and order.parent_id == start
                stock[2].key = given(start + 3)
                session.commit()
                assert session.query(Stock).filter_by(key=start + 3).one() is stock[2]
                assert session.get(Order, given(10**25)) is None
    """)


def test_a_log_handler_can_ask_for_the_first_id(project):
    project.run(SETUP, """
        import start
        Base.metadata.create_all(engine)
        session, once = Session(engine), threading.Lock()
        class Save(logging.Handler):
            def emit(self, record):
                with once:
                    session.execute(events.insert().values(note=getattr(record, "event", "own")))
                    session.commit()
        logging.basicConfig(level=logging.INFO, handlers=[Save()])
        logging.info("the program starts")
    """)
    assert project.sql("SELECT note FROM events ORDER BY id").split() == ["own", "claimed"]
    assert project.holders() == []


def test_handlers_that_ask_for_ids_during_the_opening_do_not_stop_it(project):
    project.run(f"""
        import queue, signal
        from oncely.sqlalchemy import configure, next_id
        holder, minted = oncely.Snowflake("{project.registry}", node=1), queue.Queue()
        def interrupt(*details):
            with raises(oncely.NotReadyError, "signal handler"):
                next_id()
            threading.Thread(target=holder.close).start()
        class Mint(logging.Handler):
            def emit(self, record):
                if record.event == "waiting":
                    os.kill(os.getpid(), signal.SIGUSR1)
                minted.put((record.event, next_id()))
                if record.event == "waiting":
                    raise RuntimeError("the logging thread must outlive this")
        signal.signal(signal.SIGUSR1, interrupt)
        logging.basicConfig(level=logging.DEBUG, handlers=[Mint()])
        configure("{project.registry}", node=1, start_timeout=60)
        assert next_id() > 2**53 and minted.get(timeout=60)[0] == "waiting"
        while minted.get(timeout=60)[0] != "claimed":
            pass
    """)


def test_only_a_new_id_needs_a_registry(project):
    project.run(SETUP, f"""
        Base.metadata.create_all(engine)
        with Session(engine) as session:
            session.add(Order(id=7))
            session.commit()
            assert session.scalar(sa.select(Order)).id == "7"
            try:
                session.execute(events.insert())
            except sa.exc.StatementError as error:
                refusal = error.orig
            assert isinstance(refusal, oncely.Error) and "set ONCELY_REGISTRY" in str(refusal)
        os.environ["ONCELY_REGISTRY"] = "{project.registry}"
        assert next_id() > 2**53
        configure(node=5)
        with raises(TypeError, "lable"):
            configure(lable="shop")
        assert oncely.Layout().decompose(next_id()).node == 5
    """)
    assert not project.box.local_file.exists() and project.holders() == []


def test_alembic_writes_one_migration_and_no_sequence(project):
    def alembic(*arguments):
        project.box.execute([project.python, "-c", "from alembic.config import main; main()",
                             *arguments])
    alembic("init", "schema")
    folder = project.box.folder / "schema"
    template = folder / "script.py.mako"
    template.write_text(template.read_text().replace(
        "import sqlalchemy as sa\n", "import sqlalchemy as sa\nimport oncely.sqlalchemy\n"))
    (folder / "env.py").write_text("import os\n" + SETUP + """
from alembic import context
with engine.begin() as connection:
    context.configure(connection, target_metadata=Base.metadata, compare_type=True)
    context.run_migrations()
""")
    alembic("revision", "--autogenerate", "--rev-id", "first", "-m", "tables")
    alembic("upgrade", "head")
    alembic("revision", "--autogenerate", "--rev-id", "second", "-m", "nothing")
    first, second = (path.read_text() for path in sorted(folder.glob("versions/*.py")))
    assert "sa.Column('id', oncely.sqlalchemy.SnowflakeType(), nullable=False)" in first
    assert "op." not in second and project.id_columns() == "bigint||NO"


def test_threads_share_one_opening_and_a_child_does_not_wait_for_it(project):
    project.run(f"""
        from concurrent.futures import ThreadPoolExecutor
        from oncely.sqlalchemy import configure, next_id
        waiting = threading.Event()
        class Tell(logging.Handler):
            def emit(self, record):
                if record.event == "waiting":
                    waiting.set()
        logging.basicConfig(level=logging.DEBUG, handlers=[Tell()])
        url = "{project.registry}"
        holders = [oncely.Snowflake(url, node=node) for node in (1, 2)]
        configure(url, nodes=range(1, 3), start_timeout=60)
        with ThreadPoolExecutor(8) as pool:
            minted = [pool.submit(next_id) for _ in range(8)]
            assert waiting.wait(60)
            if os.fork() == 0:
                import signal
                signal.alarm(60)
                os._exit(next_id() < 2**53)
            [holder.close() for holder in holders]
            assert len({{oncely.Layout().decompose(id.result()).node for id in minted}}) == 1
        assert os.wait()[1] == 0
    """)


def test_an_id_is_a_string_that_compares_as_a_number(project):
    project.run("""
        import values
        assert not {"django", "sqlalchemy"} & set(sys.modules)
        nine, ten = oncely.Id(9), oncely.Id("010")
        assert ten == "10" and not ten != 10 and ten != 9 and ten != "010" and ten != None
        assert nine < ten and nine <= "10" and "10" > nine and 10 >= nine and oncely.Id(-1) < 0
        assert {"10": True}[ten] and type(str(ten)) is str
        assert "/" + ten + "/" == "/10/" and ten + "/" == "10/"
        for arithmetic in lambda: ten * 2, lambda: 2 * ten, lambda: ten + nine:
            with raises(TypeError, "int(id)"):
                arithmetic()
        assert oncely.Id(oncely.Id(10**25)) == pickle.loads(pickle.dumps(oncely.Id(10**25))) > ten
        for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
            assert pickle.loads(pickle.dumps(ten, protocol)) > nine
        for wrong in "", " 1", "1\\n", "1_0", "1.0", "\\u0661", "1" * 4301:
            with raises(oncely.InvalidIdError, "digits"):
                oncely.Id(wrong)
        for wrong in 1.0, True, None, b"1":
            with raises(TypeError, "digits"):
                oncely.Id(wrong)
    """)
