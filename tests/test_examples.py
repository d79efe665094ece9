import io
import json

import pytest


@pytest.mark.filterwarnings("ignore")
def test_the_lightning_model_beats_random():
    pytest.importorskip("lightning", reason="pip install lightning")
    from examples import lightning_model

    auuc, random = lightning_model.main()
    assert auuc > random + 0.005


def test_the_promotion_earns_where_contacting_everyone_loses():
    from examples import promotion

    chosen, everyone = promotion.main()
    assert chosen.low > 0 > everyone.high


def test_the_donor_mailing_beats_mailing_everyone():
    from examples import donor_mailing

    chosen, everyone = donor_mailing.main()
    assert chosen.value > 1.5 * everyone.value > 0


def test_the_web_service_scores_and_explains_a_bad_request(tmp_path):
    from examples import web_service
    from tests.estimator.tables import quick, untidy

    X, y, treatment = untidy()
    model = quick().fit(X[["amount", "city"]], y, treatment)
    model.save(tmp_path / "model")
    application, statuses = web_service.app(tmp_path / "model"), []

    def post(body):
        request = {"CONTENT_LENGTH": len(body), "wsgi.input": io.BytesIO(body.encode())}
        return json.loads(*application(request, lambda status, _: statuses.append(status[:3])))

    record = {"amount": 3.5, "city": "Köln"}
    assert post(json.dumps(record)) == {"uplift": model.predict_one(record)}
    assert post(json.dumps([record])) == {"uplift": [model.predict_one(record)]}
    assert "'city'" in post('{"amount": 1}')["error"]
    assert statuses == ["200", "200", "400"]
