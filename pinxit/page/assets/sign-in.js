// The link is /#PASSWORD. A fragment stays in the browser, and so reaches no log.
function signIn() {
  if (!location.hash) return;
  document.forms[0].password.value = decodeURIComponent(location.hash.slice(1));
  history.replaceState(null, "", "/");
  document.forms[0].submit();
}
addEventListener("hashchange", signIn);
if (location.pathname === "/") signIn();
