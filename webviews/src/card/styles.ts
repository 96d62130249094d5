import { css } from 'lit';

export const styles = css`
  body {
    line-height: 1.45;
  }
  main {
    display: grid;
    grid-template: 'header' auto 'footer' auto 'details' minmax(160px, 1fr) / minmax(0, 1fr);
    height: 100vh;
  }
  main > * {
    padding: 0 max(clamp(12px, 4vw, 32px), (100vw - 760px) / 2);
  }
  header {
    display: flex;
    flex-wrap: wrap;
    gap: 4px 10px;
    align-items: center;
    padding-block: 14px 10px;
  }
  footer {
    grid-area: footer;
    padding-bottom: 8px;
    border-bottom: 1px solid var(--line);
  }
  .details {
    position: relative;
    grid-area: details;
    /* The room at the end lets the last lines scroll clear of a notification. */
    padding-block: 14px 200px;
    overflow-y: auto;
    outline-offset: -1px;
  }
  h1 {
    margin: 0;
    font-size: 20px;
    line-height: 1.25;
  }
  .more {
    margin-left: auto;
    font-weight: 600;
  }
  .more .codicon {
    margin-right: 4px;
    vertical-align: text-bottom;
  }
  h2 {
    margin: 0;
    font-size: 1.08em;
  }
  p {
    margin: 0;
  }
  section,
  .lapse {
    margin-top: 12px;
    padding-top: 10px;
    border-top: 1px solid var(--line);
  }
  .heading {
    display: flex;
    flex-wrap: wrap;
    gap: 0 12px;
    align-items: baseline;
    justify-content: space-between;
    margin-bottom: 8px;
  }
  dt,
  summary {
    color: var(--vscode-descriptionForeground);
  }
  code {
    border-radius: 0;
    font-size: 0.96em;
  }

  dl {
    display: grid;
    grid-template-columns: 112px minmax(0, 1fr);
    gap: 5px 12px;
    align-items: baseline;
    margin: 0;
  }
  /* Stacked accents cannot spill over what is around them. */
  dd,
  .rule,
  .block {
    margin: 0;
    overflow-y: clip;
    overflow-clip-margin: 2px;
  }
  details dl {
    margin: 6px 0;
  }
  summary {
    width: fit-content;
    cursor: pointer;
  }
  summary:focus-visible,
  .link:focus-visible {
    outline: 1px solid var(--vscode-focusBorder);
  }
  .link {
    padding: 0;
    border: 0;
    background: none;
    color: var(--vscode-textLink-foreground);
    font: inherit;
    text-decoration: underline;
    cursor: pointer;
  }

  .environment {
    display: inline-flex;
    gap: 6px;
    align-items: center;
    padding: 2px 8px;
    border: 1px solid var(--line);
    border-radius: 4px;
    font-size: 12px;
    font-weight: 600;
    letter-spacing: 0.04em;
    text-transform: uppercase;
  }
  .production,
  .notice.warning {
    border-color: var(--vscode-inputValidation-warningBorder);
    background: var(--vscode-inputValidation-warningBackground);
  }
  .notice {
    display: flex;
    gap: 8px;
    margin: 10px 0 0;
    padding: 6px 10px;
    border: 1px solid;
    border-radius: 4px;
  }
  .notice .codicon {
    margin-top: 1px;
  }
  .notice.info {
    border-color: var(--vscode-inputValidation-infoBorder);
    background: var(--vscode-inputValidation-infoBackground);
  }
  .notice.error {
    border-color: var(--vscode-inputValidation-errorBorder);
    background: var(--vscode-inputValidation-errorBackground);
  }
  footer .notice {
    max-height: 20vh;
    margin: 0 0 6px;
    overflow-y: auto;
  }
  .transcript {
    display: flex;
    flex-wrap: wrap;
    gap: 0 12px;
    align-items: center;
  }
  .transcript .quiet {
    font-size: 0.92em;
  }
  .via {
    padding-left: 16px;
  }
  .side-effect {
    font-weight: 600;
  }

  .claim {
    padding-left: 10px;
    border-left: 2px solid var(--vscode-textBlockQuote-border);
  }
  .claim dl {
    grid-template-columns: 100px minmax(0, 1fr);
  }
  .block {
    padding: 10px 12px;
    border: 1px solid var(--line);
    border-radius: 4px;
    background: var(--vscode-textCodeBlock-background);
  }

  .rules {
    margin: 0;
    padding: 0;
    list-style: none;
  }
  .rules li {
    display: grid;
    grid-template-columns: 28px minmax(0, 1fr) auto;
    column-gap: 2px;
    align-items: start;
    padding: 5px 0;
  }
  .rules vscode-checkbox {
    margin-top: -4px;
  }
  .rules code {
    font-weight: 600;
  }
  .mode {
    margin-left: 12px;
  }
  .dropped .rule > code {
    text-decoration: line-through;
  }
  .dropped .rule {
    color: var(--vscode-descriptionForeground);
  }

  .duration,
  .actions {
    display: flex;
    flex-wrap: wrap;
    gap: 8px;
    align-items: center;
  }
  dt:has(+ dd > .duration) {
    padding-top: 4px;
    align-self: start;
  }
  .duration vscode-textfield {
    width: 72px;
  }
  .actions {
    margin-bottom: 6px;
  }
  .actions vscode-textfield {
    flex: 1 1 140px;
  }

  @media (max-width: 480px) {
    dl,
    .claim dl {
      grid-template-columns: minmax(0, 1fr);
      row-gap: 0;
    }
    /* Some themes give descriptions the text's own colour, and a stacked name must not pass for a value. */
    dt {
      font-size: 0.85em;
      text-transform: uppercase;
    }
    dd + dt {
      margin-top: 6px;
    }
    .rules li {
      grid-template-columns: 28px minmax(0, 1fr);
    }
    .rules .mode {
      grid-column: 2;
      margin: 2px 0 0;
    }
  }
`;
