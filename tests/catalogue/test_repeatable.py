from gumleaf.catalogue import repeatable, sqlite_connections


def test_only_a_repeatable_transaction_does_not_wait_for_the_disk(site, database):
    catalogue = site.repository.catalogue
    asking = "SHOW synchronous_commit" if catalogue.is_postgres else "PRAGMA synchronous"

    def setting(transaction):
        with transaction as connection:
            return connection.exec_driver_sql(asking).scalar()

    with sqlite_connections.reused():
        usual = setting(catalogue.writing())
        assert setting(repeatable.writing(catalogue)) in ("off", 1)
        assert setting(catalogue.writing()) == usual
    assert catalogue.is_postgres or usual == 2
