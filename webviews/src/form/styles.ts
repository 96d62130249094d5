import { css } from 'lit';

export const styles = css`
  main {
    max-width: 680px;
    margin: 0 auto;
    padding: 20px clamp(12px, 4vw, 32px) 0;
    line-height: 1.4;
  }
  h1 {
    margin: 0 0 4px;
    font-size: 22px;
  }
  p {
    margin: 4px 0 0;
  }
  .field {
    display: grid;
    grid-template-columns: 150px minmax(0, 1fr);
    gap: 4px 12px;
    margin-top: 12px;
  }
  main > p + .field {
    margin-top: 20px;
  }
  label {
    padding-top: 4px;
    font-weight: 600;
  }
  label span {
    font-weight: normal;
  }
  input,
  textarea,
  select {
    display: block;
    box-sizing: border-box;
    width: 100%;
    padding: 4px 6px;
    border: 1px solid var(--vscode-input-border, var(--line));
    border-radius: 4px;
    background: var(--vscode-input-background);
    color: var(--vscode-input-foreground);
    font: inherit;
  }
  textarea {
    font-family: var(--vscode-editor-font-family);
    resize: vertical;
  }
  ::placeholder {
    color: var(--vscode-input-placeholderForeground);
  }
  [aria-invalid='true'] {
    border-color: var(--vscode-inputValidation-errorBorder);
  }
  button {
    padding: 4px 12px;
    border: 1px solid var(--vscode-contrastBorder, var(--vscode-input-border, var(--line)));
    border-radius: 4px;
    background: var(--vscode-button-secondaryBackground);
    color: var(--vscode-button-secondaryForeground);
    font: inherit;
    cursor: pointer;
  }
  button.main {
    border-color: var(--vscode-button-border, transparent);
    background: var(--vscode-button-background);
    color: var(--vscode-button-foreground);
  }
  button[aria-disabled='true'] {
    opacity: 0.5;
    cursor: default;
  }
  button:focus-visible {
    outline: 1px solid var(--vscode-focusBorder);
    outline-offset: 2px;
  }
  .row {
    display: flex;
    flex-wrap: wrap;
    gap: 6px 8px;
    align-items: center;
  }
  .notice {
    display: flex;
    gap: 8px;
    padding: 4px 8px;
    border: 1px solid var(--vscode-inputValidation-errorBorder);
    border-radius: 4px;
    background: var(--vscode-inputValidation-errorBackground);
  }
  .notice.warning {
    border-color: var(--vscode-inputValidation-warningBorder);
    background: var(--vscode-inputValidation-warningBackground);
  }
  footer {
    margin-top: 16px;
    padding: 12px 0 20px;
    border-top: 1px solid var(--line);
  }
  footer .notice {
    margin: 0 0 12px;
  }

  @media (max-width: 520px) {
    .field {
      grid-template-columns: minmax(0, 1fr);
    }
  }
`;
