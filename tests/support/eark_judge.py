"""Runs in the environment of E-ARK's validator, and prints the errors of each package that it is given, as JSON.

The validator downloads four vocabularies when it is imported. It gets these in their place, which have only the terms
of the specification that gumleaf could have use for. A shorter list can only make it stricter.
"""

import json
import sys
import urllib.request
from pathlib import Path

TERMS = {
    "ContentCategory": ["Collection", "Mixed", "Other"],
    "ContentInformationType": ["MIXED", "OTHER"],
    "OAISPackageType": ["SIP", "AIP", "DIP"],
    "Status": ["CURRENT", "SUPERSEDED"],
}


def vocabulary(address):
    name = address.rpartition("CSIPVocabulary")[2].removesuffix(".xml")
    return [f"<Term>{term}</Term>".encode() for term in TERMS[name]]


def errors_of(package):
    from eark_validator.mets import MetsValidator
    from eark_validator.packages import PackageValidator

    report = PackageValidator(package).validation_report
    found = list(report.structure.messages)
    if report.metadata:
        found += report.metadata.schema_results.messages + report.metadata.schematron_results.messages
    for nested in package.glob("representations/*/METS.xml"):  # It does not come to these by itself.
        (validator := MetsValidator(str(nested.parent))).validate_mets("METS.xml")
        found += validator.validation_errors
    errors = sorted({one.rule_id for one in found if one.severity.value == "Error"})
    assert errors or report.is_valid
    return errors


if __name__ == "__main__":
    urllib.request.urlopen = vocabulary
    print(json.dumps([errors_of(Path(one)) for one in sys.argv[1:]]))
