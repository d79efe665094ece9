"""An import-linter contract: from outside a package, only its `__init__` may be imported."""

from importlinter import Contract, ContractCheck, output


class FrontDoors(Contract):
    def check(self, graph, verbose):
        def may_import(importer, imported):
            package = imported.rpartition(".")[0]
            return not package or f"{importer}.".startswith(f"{package}.")

        breaches = [
            f"{importer} -> {imported}"
            for importer in sorted(graph.modules)
            for imported in sorted(graph.find_modules_directly_imported_by(importer))
            if not may_import(importer, imported)
        ]
        return ContractCheck(kept=not breaches, metadata={"breaches": breaches})

    def render_broken_contract(self, check):
        for breach in check.metadata["breaches"]:
            output.print_error(breach)
