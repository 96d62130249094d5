import { css } from 'lit';

export const base = css`
  html,
  body {
    height: 100%;
    padding: 0;
    overflow: hidden;
  }
  body {
    --gutter: 16px;
    --write: #f0883e;
    line-height: 1.4;
  }
  body.vscode-light,
  body.vscode-high-contrast-light {
    --write: #b35900;
  }
  h2,
  h3,
  p,
  ol,
  ul,
  dl,
  dd {
    margin: 0;
    padding: 0;
    font-size: inherit;
    list-style: none;
  }
  button {
    padding: 0;
    border: 0;
    background: none;
    color: inherit;
    font: inherit;
    text-align: start;
    cursor: pointer;
  }
  :focus-visible {
    outline: 1px solid var(--vscode-focusBorder);
    outline-offset: -1px;
  }
  .link {
    color: var(--vscode-textLink-foreground);
    text-decoration: var(--text-link-decoration);
  }
  .link:hover {
    color: var(--vscode-textLink-activeForeground);
    text-decoration: underline;
  }
  code {
    font-size: 0.94em;
  }
  .cut {
    min-width: 0;
    overflow: hidden;
    text-overflow: ellipsis;
    white-space: nowrap;
  }
  .tone-quiet {
    color: var(--vscode-icon-foreground);
  }
  .tone-call {
    color: var(--vscode-charts-blue);
  }
  .tone-write {
    color: var(--write);
  }
  .tone-good {
    color: var(--vscode-charts-green);
  }
  .tone-approval {
    color: var(--vscode-charts-purple);
  }
  .tone-warning {
    color: var(--vscode-editorWarning-foreground);
  }
  .tone-alarm {
    color: var(--vscode-errorForeground);
  }
`;
