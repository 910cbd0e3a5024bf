from django.contrib import admin
from django.contrib.auth.views import LoginView, LogoutView
from django.urls import include, path

from evalsite import views

urlpatterns = [
    path("", include("surveys.urls")),
    path("", include("generation.urls")),
    path("", views.home, name="home"),
    path("sign-in/", LoginView.as_view(template_name="accounts/sign_in.html"), name="sign-in"),
    path("sign-in/<slug:secret>/", views.sign_in_by_link, name="sign-in-link"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
    path("password/", views.password, name="password"),
    path("admin/", admin.site.urls),
]
