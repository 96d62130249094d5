import { css } from 'lit';

export const page = css`
  main {
    display: flex;
    flex-direction: column;
    height: 100vh;
  }
  span > .codicon {
    vertical-align: top;
  }
  span[class^='tone-'] {
    display: flex;
  }
  .banner {
    display: flex;
    flex: none;
    gap: 8px;
    align-items: center;
    min-height: 20px;
    padding: 4px var(--gutter);
    border-bottom: 1px solid var(--line);
  }
  .banner > bdi,
  .banner .words {
    flex: 1;
  }
  .banner.error {
    border: 1px solid var(--vscode-inputValidation-errorBorder);
    background: var(--vscode-inputValidation-errorBackground);
  }
  .banner button,
  .banner vscode-button {
    flex: none;
  }
  .stop {
    display: flex;
    gap: 4px;
    align-items: center;
    margin-left: 8px;
    padding: 1px 8px 1px 5px;
    border: 1px solid var(--vscode-errorForeground);
    border-radius: 4px;
  }
  .stop:hover {
    background: var(--vscode-toolbar-hoverBackground);
  }
  [role='alert']:has(p) {
    margin-bottom: 6px;
  }
  .reading {
    flex: none;
    max-height: 5.6em;
    margin: -2px var(--gutter) 4px;
    overflow-y: auto;
    font-size: 12px;
  }
  .toolbar {
    position: relative;
    display: flex;
    flex-wrap: wrap;
    gap: 6px;
    align-items: center;
    padding: 8px var(--gutter);
  }
  .toolbar vscode-textfield {
    flex: 1 1 200px;
    max-width: 480px;
  }
  .toolbar vscode-single-select {
    width: 128px;
  }
  @media (max-width: 560px) {
    .toolbar vscode-textfield {
      flex-basis: 100%;
      max-width: none;
    }
    .toolbar vscode-single-select {
      flex: 1 1 96px;
      width: 96px;
    }
  }
  .range {
    display: flex;
    gap: 2px;
    align-items: center;
    min-width: 0;
    height: 24px;
    padding: 0 1px 0 8px;
    border: 1px solid var(--vscode-inputOption-activeBorder);
    border-radius: 4px;
    background: var(--vscode-inputOption-activeBackground);
  }
  .tools {
    display: flex;
    gap: 4px;
    align-items: center;
    margin-left: auto;
  }
  /* Only a search that takes a while shows its progress. */
  main[aria-busy='true'] .toolbar::after {
    position: absolute;
    bottom: 0;
    width: 6%;
    height: 2px;
    background: var(--vscode-progressBar-background);
    animation: progress 2s linear 0.3s infinite;
    content: '';
    opacity: 0;
  }
  @keyframes progress {
    from {
      left: 0;
      opacity: 1;
    }
    to {
      left: 94%;
      opacity: 1;
    }
  }
  footer {
    display: flex;
    flex-wrap: wrap;
    gap: 2px 10px;
    align-items: center;
    padding: 3px var(--gutter);
    font-size: 12px;
  }
`;
