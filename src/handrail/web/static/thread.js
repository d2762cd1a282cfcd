// Shows a thread's reply as it is written. Once it is whole, the page's next update puts the message in its place.

const followed = new WeakSet();

export function isAtTheEndOfAConversation() {
  return Boolean(document.getElementById("send")) && innerHeight + scrollY >= document.body.scrollHeight - 150;
}

export function followReplies() {
  for (const reply of document.querySelectorAll("[data-follow]")) {
    if (followed.has(reply)) continue;
    followed.add(reply);
    const text = reply.querySelector(".text");
    const source = new EventSource(reply.dataset.follow);
    source.onopen = () => (text.textContent = ""); // each connection gives the reply from its start
    source.onmessage = ({ data }) => {
      const update = JSON.parse(data);
      const wasAtTheEnd = isAtTheEndOfAConversation();
      if (update.type === "text") text.append(update.text);
      if (update.type === "reset") text.textContent = "";
      if (update.type === "done" || !reply.isConnected) source.close();
      if (wasAtTheEnd) scrollTo(0, document.body.scrollHeight);
    };
  }
}

document.querySelector("#send textarea")?.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  event.target.form.requestSubmit();
});
