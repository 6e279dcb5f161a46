// Not a module, so that it runs before the page is first painted.
document.documentElement.dataset.theme = localStorage.theme ?? "";
