from django.urls import path

from generation.views import corpora, importing, jobs, starting, styles, workers

urlpatterns = [
    path("corpora/", corpora.corpus_list, name="corpora"),
    path("corpora/import/", importing.corpus_import, name="corpus-import"),
    path("corpora/personachat/", corpora.load_personachat, name="load-personachat"),
    path("corpora/<int:pk>/", corpora.corpus_detail, name="corpus"),
    path("corpora/<int:pk>/export/", corpora.corpus_export, name="corpus-export"),
    path("corpora/<int:pk>/delete/", corpora.corpus_delete, name="corpus-delete"),
    path("jobs/", jobs.job_list, name="jobs"),
    path("jobs/new/", starting.job_new, name="job-new"),
    path("jobs/new/style-model/", starting.training_new, {"role": "style"}, name="style-model-new"),
    path("jobs/new/dialogue-model/", starting.training_new, {"role": "dialogue"}, name="dialogue-model-new"),
    path("jobs/new/personality-model/", starting.training_new, {"role": "personality"}, name="personality-model-new"),
    path("jobs/new/utterances/", starting.utterances_new, name="utterances-new"),
    path("jobs/new/sweep/", starting.sweep_new, name="sweep-new"),
    path("jobs/<int:pk>/", jobs.job_detail, name="job"),
    path("jobs/<int:pk>/cancel/", jobs.job_cancel, name="job-cancel"),
    path("jobs/<int:pk>/retry/", jobs.job_retry, name="job-retry"),
    path("jobs/<int:pk>/delete/", jobs.job_delete, name="job-delete"),
    path("jobs/<int:pk>/plot.svg", starting.sweep_plot, name="sweep-plot"),
    path("styles/", styles.style_page, name="styles"),
    path("styles/<int:pk>/", styles.style_page, name="style"),
    path("styles/<int:pk>/delete/", styles.style_delete, name="style-delete"),
    path("workers/", workers.worker_list, name="workers"),
]
