"""A record that is passed to a kernel is the caller's."""

import numpy as np
import pytest

import cudapy as cp


@cp.struct
class Account:
    balance: float
    uses: cp.int32 = 0

    def pay(self, amount):
        self.balance += amount
        self.uses += 1


BANK = np.dtype([("code", "i8"), ("account", Account.dtype)])


@cp.kernel
def deposit(account, amount):
    account.pay(amount)


@cp.kernel
def look(account, out):
    out[0] = account.balance


@pytest.fixture(params=[np.array, cp.CudaArray], ids=["host", "device"])
def place(request):
    return request.param


def test_a_store_reaches_the_array_and_the_record(place):
    accounts = place(np.zeros(3, Account.dtype))
    kept = accounts[::-1][0]
    for _ in range(2):
        deposit(1)(kept, 1.5)
    for account in accounts[::2]:
        deposit(1)(account, 1.0)
    assert accounts.tolist() == [(1, 1), (0, 0), (4, 3)] and kept["uses"] >= 2


def test_a_store_reaches_a_record_inside_another(place):
    banks = place(np.zeros(2, BANK))
    deposit(1)(banks[1]["account"], 2.0)
    assert banks.tolist() == [(0, (0, 0)), (0, (2, 1))]


def test_a_store_reaches_an_instance_and_a_record_of_no_array():
    def declared(account: Account):
        account.balance = 7

    kernel = cp.compile(declared)(1)
    instance, loose = Account(1), np.zeros(1, Account.dtype)[0].copy()
    deposit(1)(instance, 2.0)
    assert instance == Account(3, 1)
    kernel(instance)
    kernel(loose)
    assert instance.balance == loose["balance"] == 7


def test_one_record_passed_twice_is_one_record(place):
    @cp.kernel
    def double(both):
        first, second = both
        first.balance += 1
        second.balance *= 2

    accounts, instance = place(np.zeros(1, Account.dtype)), Account(0)
    double(1)((accounts[0], accounts[0]))
    double(1)((instance, instance))
    assert accounts[0]["balance"] == instance.balance == 2


def test_a_record_shows_a_store_to_its_array(place):
    @cp.kernel
    def copy_after_store(accounts, account):
        accounts[0].balance = 5
        accounts[1].balance = account.balance

    for source, expected in (2, 0), (0, 5), (2, 0):
        whole = place(np.zeros(3, Account.dtype))
        copy_after_store(1)(whole[:2], whole[source])
        assert whole[1]["balance"] == expected


def test_a_record_that_is_only_read_needs_no_copy():
    out, record = cp.zeros(1), np.ones(1, Account.dtype)[0]
    with cp.Graph() as graph:
        look(1)(record, out)
    graph.launch()
    assert out.toList() == [1]


def test_a_read_only_record_is_refused():
    with pytest.raises(TypeError, match="`account`, which is read-only"):
        deposit(1)(np.frombuffer(bytes(16), Account.dtype)[0], 1.0)


def test_a_record_shows_a_store_to_a_view_of_one_field(place):
    @cp.kernel
    def count(uses, account, out):
        uses[0] = 4
        out[0] = account.uses

    accounts, out = place(np.zeros(2, Account.dtype)), [0]
    count(1)(accounts["uses"], accounts[0], out)
    assert out == [4]


def test_a_captured_record_shows_a_store_to_its_array(place):
    accounts, others = place(np.zeros(2, Account.dtype)), place(np.zeros(2, Account.dtype))
    first = accounts[0]

    @cp.kernel
    def copy_after_store(given):
        given[0].balance += 5
        given[1].balance = first.balance

    for given, expected in (others, 0), (accounts, 5), (others, 5), (accounts, 10):
        copy_after_store(1)(given)
        assert given[1]["balance"] == expected


def test_a_captured_instance_shows_a_store_through_an_argument():
    mine, out = Account(1), [0.0]

    @cp.kernel
    def pay_and_look(account):
        account.pay(2)
        out[0] = mine.balance

    for given, expected in (Account(0), 1), (mine, 3), (Account(0), 3):
        pay_and_look(1)(given)
        assert out == [expected]


def test_a_captured_instance_inside_a_changed_argument_is_refused():
    @cp.struct
    class Bank:
        account: Account

    mine = Account(1)

    @cp.kernel
    def pay_and_look(bank, out):
        bank.account.pay(2)
        out[0] = mine.balance

    with pytest.raises(TypeError, match="also in another place"):
        pay_and_look(1)(Bank(mine), [0.0])


def test_a_kept_record_is_its_element_after_later_launches(place):
    @cp.kernel
    def reset(accounts):
        accounts[idx].balance = 8

    @cp.kernel
    def use(account):
        account.uses += 1

    accounts, out = place(np.zeros(2, Account.dtype)), cp.zeros(1)
    kept = accounts[1]
    reset(2)(accounts)
    look(1)(kept, out)
    assert out.toList() == [8]
    use(1)(kept)
    assert accounts.tolist() == [(8, 0), (8, 1)] and kept.tolist() == (8, 1)


def test_a_graph_reads_the_record_of_a_device_array_when_it_runs():
    accounts, out = cp.zeros(1, Account.dtype), cp.zeros(1)
    kept = accounts[0]
    with cp.Graph() as graph:
        look(1)(kept, out)
    deposit(1)(accounts[0], 3.0)
    graph.launch()
    assert out.toList() == [3]


@cp.kernel
def pay_each(accounts):
    accounts[idx].balance += 1


@cp.kernel
def look_at_each(accounts, out):
    out[idx] = accounts[idx].balance


def test_a_list_of_a_device_arrays_records_is_read_only_while_it_is_current():
    accounts, out = cp.CudaArray(np.array([(1, 0), (2, 0), (3, 0)], Account.dtype)), np.zeros(2)
    listed, copies = [accounts[2], accounts[0]], [accounts[2].copy(), accounts[0].copy()]
    look_at_each(2)(listed, out)
    assert out.tolist() == [3, 1]
    pay_each(3)(accounts)
    with pytest.raises(TypeError, match="`accounts` lists records of a device array"):
        look_at_each(2)(listed, out)
    pay_each(2)(copies)
    assert [each["balance"] for each in copies] == [4, 2]


def test_a_store_to_a_listed_record_of_a_device_array_is_refused():
    accounts = cp.zeros(2, Account.dtype)
    for listed in [accounts[0], accounts[1]], list(accounts):
        with pytest.raises(TypeError, match="pass the array and the indices"):
            pay_each(2)(listed)
    with pytest.raises(TypeError, match="pass the array and the indices"):
        look_at_each(2)(list(accounts), accounts["balance"])
    assert accounts.tolist() == [(0, 0), (0, 0)]
