"""Whole trainings on the real data. The full checks run these."""

from harness import SHARED, CommandTest

DATA = ["--data-dir", SHARED / "data"]


class ManySeeds(CommandTest):
    def assert_reaches(self, least, *arguments):
        result = self.train(*arguments, *DATA)
        print({name: value for name, value in result.items() if name != "runs"})
        self.assertGreaterEqual(result["test_accuracy"], least)

    def test_cora(self):
        self.assert_reaches(0.828, "cora", "--runs", 100)

    def test_citeseer(self):
        self.assert_reaches(0.722, "citeseer", "--runs", 100)

    def test_pubmed(self):
        self.assert_reaches(0.785, "pubmed", "--runs", 100)

    def test_pygat_on_its_own_split(self):
        self.assert_reaches(0.835, "cora-linqs", "--recipe", "pygat", "--runs", 10)


class OneSeed(CommandTest):
    def test_cora(self):
        result = self.train("cora", *DATA)
        print(result)
        self.assertTrue(0.81 <= result["test_accuracy"] <= 0.85, result)
