// Label a folder: answer a question, see what that changed, and go through the classes.

function draw(root, data, host) {
  // What is half typed or picked outlasts the redraw that the server's answer brings.
  const drafts = (window.fslvizDrafts ??= {});
  const draft = (drafts[data.job.id] ??= { text: "", typing: false, picked: new Set() });
  const outbox = outboxOf(data.job, host);
  const questions = questionPanel(data, outbox, draft);
  fill(root, { "data-steps": data.job.steps }, [el(".fv-lead", {}, data.lead), questions.panel, changeStrip(data), groupPanel(data, outbox, draft, questions.render)]);
  answerTooltip(root, data);
  const field = () => root.querySelector(".fv-ask input");
  if (draft.typing) {
    field()?.focus();
    field()?.setSelectionRange(draft.text.length, draft.text.length);
  }
  document.addEventListener("keydown", questions.onKey);
  return {
    destroy() {
      draft.typing = document.activeElement === field();
      outbox.close();
      document.removeEventListener("keydown", questions.onKey);
    },
  };
}
