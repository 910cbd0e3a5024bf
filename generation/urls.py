from django.urls import path

from generation.views import corpora, jobs

urlpatterns = [
    path("corpora/", corpora.corpus_list, name="corpora"),
    path("corpora/personachat/", corpora.load_personachat, name="load-personachat"),
    path("corpora/<int:pk>/", corpora.corpus_detail, name="corpus"),
    path("corpora/<int:pk>/export/", corpora.corpus_export, name="corpus-export"),
    path("corpora/<int:pk>/delete/", corpora.corpus_delete, name="corpus-delete"),
    path("jobs/", jobs.job_list, name="jobs"),
    path("jobs/new/", jobs.job_new, name="job-new"),
    path("jobs/<int:pk>/", jobs.job_detail, name="job"),
    path("jobs/<int:pk>/cancel/", jobs.job_cancel, name="job-cancel"),
    path("jobs/<int:pk>/retry/", jobs.job_retry, name="job-retry"),
]
