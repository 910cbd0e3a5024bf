from django.urls import include, path

from surveys.views import designing, exporting, preview, questionnaire, ready_pairs, running, thesis

urlpatterns = [
    path("s/<slug:token>/", questionnaire.page, name="questionnaire"),
    path("s/<slug:token>/withdraw/", questionnaire.withdraw, name="withdraw"),
    path("studies/", designing.study_list, name="studies"),
    path("studies/new/", designing.study_design, name="study-new"),
    path("studies/from-pairs/", ready_pairs.study_from_pairs, name="study-from-pairs"),
    path("studies/thesis/", thesis.thesis_experiment, name="thesis-experiment"),
    path("studies/<int:pk>/", running.study_detail, name="study"),
    path("studies/<int:pk>/edit/", designing.study_design, name="study-edit"),
    path("studies/<int:pk>/design.toml", designing.study_toml, name="study-toml"),
    path("studies/<int:pk>/preview/", preview.preview, name="study-preview"),
    path("studies/<int:pk>/launch/", designing.study_launch, name="study-launch"),
    path("studies/<int:pk>/clone/", designing.study_clone, name="study-clone"),
    path("studies/<int:pk>/delete/", designing.study_delete, name="study-delete"),
    path("studies/<int:pk>/status/", running.study_status, name="study-status"),
    path("studies/<int:pk>/extend/", running.study_extend, name="study-extend"),
    path("studies/<int:pk>/recruiting/", running.recruiting, name="study-recruiting"),
    path("studies/<int:pk>/invitations.csv", exporting.invitations_csv, name="study-invitations"),
    path("studies/<int:pk>/annotators/", running.annotators, name="study-annotators"),
    path("studies/<int:pk>/annotators/<int:number>/exclusion/", running.exclusion, name="exclusion"),
    path("studies/<int:pk>/export/", exporting.export_page, name="study-exports"),
    path("studies/<int:pk>/judgments.<slug:format>", exporting.study_export, name="study-export"),
    path("studies/<int:pk>/payments.csv", exporting.panel_export, name="study-payments"),
    path("", include("surveys.results.urls")),
]
