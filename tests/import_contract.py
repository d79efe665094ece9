"""An import-linter contract: from outside a package, only its `__init__` may be imported."""

from importlinter import Contract, ContractCheck, fields, output


class FrontDoors(Contract):
    open_modules = fields.ListField(subfield=fields.StringField())

    def check(self, graph, verbose):
        def may_import(importer, imported):
            package = imported.rpartition(".")[0]
            is_inside = f"{importer}.".startswith(f"{package}.")
            return is_inside or not package or bool({package, imported} & {*self.open_modules})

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
