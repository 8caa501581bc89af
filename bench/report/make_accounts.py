"""Writes accounts.csv and transfers.csv: made-up accounts, a few of which are known to be fraudulent.

An account is likely to be fraudulent if much of the money that it receives comes from risky senders, which are
exchanges and unverified businesses. Its own columns say little, and counting its senders says less than weighing them.
"""

import argparse
import csv
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy
from numpy.typing import NDArray

KINDS = {"personal": 0.7, "business": 0.22, "exchange": 0.05, "charity": 0.03}
COUNTRIES = {"DE": 0.3, "FR": 0.2, "GB": 0.2, "ES": 0.1, "PL": 0.1, "NO": 0.05, "IE": 0.05}
CHANNELS = {"wire": 0.5, "card": 0.4, "app": 0.1}
POSITIVE_SHARE = 0.04
ROWS_AT_ONCE = 1_000_000


class Month:
    def __init__(self, num_accounts: int, num_transfers: int, seed: int) -> None:
        self.random = random = numpy.random.default_rng(seed)
        self.ids = numpy.array([f"AC{number:08d}" for number in random.choice(10**8, num_accounts, replace=False)])
        self.kinds = self.draw(KINDS, num_accounts)
        self.verified = random.random(num_accounts) < 0.8
        self.senders, self.receivers = (self.skewed(num_accounts, num_transfers) for _ in range(2))
        self.amounts = random.lognormal(4.5, 1.5, num_transfers).round(2) + 0.01

        risky = (self.kinds == "exchange") | ((self.kinds == "business") & ~self.verified)
        received = numpy.bincount(self.receivers, self.amounts, num_accounts)
        tainted = numpy.bincount(self.receivers, self.amounts * risky[self.senders], num_accounts)
        risk = 8 * tainted / numpy.maximum(received, 1) + 0.3 * ~self.verified + random.logistic(0, 0.5, num_accounts)
        self.is_fraud = risk > numpy.quantile(risk, 1 - POSITIVE_SHARE)

    def draw(self, shares: dict[str, float], count: int) -> NDArray[Any]:
        return numpy.array(list(shares))[self.random.choice(len(shares), count, p=list(shares.values()))]

    def skewed(self, num_accounts: int, count: int) -> NDArray[Any]:
        """Accounts, the one of rank r with weight r^-0.4."""
        ranks = (num_accounts * self.random.random(count) ** (1 / 0.6)).astype(int)
        return numpy.take(self.random.permutation(num_accounts), ranks)

    def dates(self, first: str, days: int, count: int) -> NDArray[Any]:
        return numpy.arange(numpy.datetime64(first), days).astype(str)[self.random.integers(days, size=count)]

    def accounts(self, labelled_share: float) -> Iterator[dict[str, NDArray[Any]]]:
        random, count = self.random, len(self.ids)
        yield {
            "account_id": self.ids,
            "reference": numpy.array([f"ref {number:x}" for number in random.integers(2**32, size=count)]),
            "kind": self.kinds,
            "country": self.draw(COUNTRIES, count),
            "age": numpy.where(random.random(count) < 0.1, "", random.integers(18, 90, count).astype(str)),
            "balance": (random.lognormal(7, 1.6, count) - 300).round(2),
            "verified": numpy.where(self.verified, "yes", "no"),
            "opened": self.dates("2015-01-01", 4000, count),
            "is_fraud": numpy.where(random.random(count) < labelled_share, self.is_fraud.astype(int).astype(str), ""),
        }

    def transfers(self) -> Iterator[dict[str, NDArray[Any]]]:
        for first in range(0, len(self.amounts), ROWS_AT_ONCE):
            rows = slice(first, first + ROWS_AT_ONCE)
            amounts = self.amounts[rows].round(2)
            yield {
                "sender": self.ids[self.senders[rows]],
                "receiver": self.ids[self.receivers[rows]],
                "amount": amounts,
                "channel": self.draw(CHANNELS, len(amounts)),
            }


def write(path: Path, parts: Iterable[dict[str, NDArray[Any]]]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        for index, columns in enumerate(parts):
            if index == 0:
                writer.writerow(columns)
            writer.writerows(zip(*(column.tolist() for column in columns.values()), strict=True))


def write_month(folder: Path, num_accounts: int, num_transfers: int, labelled_share: float, seed: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    month = Month(num_accounts, num_transfers, seed)
    write(folder / "accounts.csv", month.accounts(labelled_share))
    write(folder / "transfers.csv", month.transfers())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--accounts", type=int, default=300_000)
    parser.add_argument("--transfers", type=int, default=4_000_000)
    parser.add_argument("--labelled", type=float, default=0.05, help="the share of accounts that have a label")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    write_month(options.folder, options.accounts, options.transfers, options.labelled, options.seed)
