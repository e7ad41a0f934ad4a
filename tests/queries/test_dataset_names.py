import pytest

from flows.rendering.dataset_names import get_dataset_name


@pytest.mark.parametrize(
    ("location", "table", "expected"),
    [
        ("postgresql+psycopg://u@db/shop", "mail", ("postgres://db:5432", "shop.public.mail")),
        ("postgresql://db:6432/shop", "crm.mail", ("postgres://db:6432", "shop.crm.mail")),
        ("postgresql://db/shop", None, ("postgres://db:5432", "shop")),
        ("mysql+pymysql://db/shop", "crm.mail", ("mysql://db:3306", "crm.mail")),
        ("mssql+pyodbc://db/shop", "mail", ("mssql://db:1433", "shop.dbo.mail")),
        ("/data/a.csv", None, ("file", "/data/a.csv")),
    ],
)
def test_dataset_name_follows_openlineage_conventions(location, table, expected):
    assert get_dataset_name(location, table) == expected
