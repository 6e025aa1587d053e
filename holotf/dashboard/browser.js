// What only the browser can do for the dashboard. Streamlit calls this whenever `data` changes.
const TOKEN = "holotf-tab";
const SECRET = "holotf-secret";
const UNFOLDING = 2000; // milliseconds within which a fold has opened, on a busy computer
const started = new Set();

// The second click of a double click would land on whatever took the place of the first one's button.
document.addEventListener(
  "click",
  (event) => event.detail > 1 && event.target.closest('[data-testid="stButton"]') && event.stopPropagation(),
  true,
);

// A new refusal comes into view, though its control's fold was closed or scrolled away.
const seen = new WeakSet();
new MutationObserver(() => {
  for (const refusal of document.querySelectorAll('[class*="st-key-refusal_"] [data-testid="stAlert"]')) {
    if (seen.has(refusal)) continue;
    seen.add(refusal);
    refusal.closest("details:not([open])")?.querySelector("summary").click();
    const follower = new ResizeObserver(() => refusal.scrollIntoView({ block: "nearest" }));
    follower.observe(refusal.closest("details") ?? refusal);
    setTimeout(() => follower.disconnect(), UNFOLDING);
  }
}).observe(document.body, { childList: true, subtree: true });

export default function ({ data, setStateValue }) {
  // sessionStorage belongs to one tab, and outlives a reload. localStorage is shared by the tabs of this origin.
  if (data.secret) localStorage.setItem(SECRET, data.secret);
  if (data.token) sessionStorage.setItem(TOKEN, data.token);
  else {
    // Remove the secret from this history entry, so that neither a copied link nor Back shows it.
    const address = new URL(location.href);
    const secrets = [address.searchParams.get("secret"), localStorage.getItem(SECRET)];
    address.searchParams.delete("secret");
    if (secrets[0] !== null) history.replaceState(history.state, "", address);
    setStateValue("identity", { token: sessionStorage.getItem(TOKEN), secrets });
  }

  const timer = setInterval(() => {
    const key = data.downloads.find((each) => !started.has(each));
    if (!key) return clearInterval(timer);
    const button = document.querySelector(`.st-key-${key} button`);
    if (button) {
      started.add(key);
      button.click();
    }
  }, 20);
  return () => clearInterval(timer);
}
