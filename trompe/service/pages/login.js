import { $, api, reporting } from "./page.js";

$("form").onsubmit = (event) => {
  event.preventDefault();
  reporting(async () => {
    await api("/login", "POST", { token: $("token").value.trim() });
    const next = new URL(new URLSearchParams(location.search).get("next") ?? "/", location);
    next.hash = location.hash;
    location.replace(next.origin === location.origin ? next : "/");
  });
};
