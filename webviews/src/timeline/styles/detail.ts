import { css } from 'lit';

export const detail = css`
  aside {
    display: flex;
    flex: none;
    flex-direction: column;
    width: clamp(280px, 34%, 440px);
    border-left: 1px solid var(--line);
  }
  aside header {
    display: flex;
    gap: 2px;
    align-items: center;
    padding: 4px 8px 2px var(--gutter);
  }
  aside h2 {
    flex: 1;
    margin-left: 6px;
  }
  aside h3,
  summary {
    font-size: 11px;
    font-weight: 600;
    text-transform: uppercase;
  }
  aside .body {
    padding: 0 var(--gutter) 12px;
    overflow-y: auto;
  }
  /* Stacked accents cannot spill over what is around them. */
  aside p,
  dd {
    overflow-y: clip;
  }
  .when {
    display: flex;
    flex-wrap: wrap;
    column-gap: 8px;
  }
  .chain {
    margin-top: 12px;
  }
  .chain li {
    position: relative;
    display: grid;
    grid-template-columns: 16px minmax(0, 1fr);
    gap: 8px;
    align-items: start;
    padding-bottom: 8px;
  }
  .chain li > div {
    display: grid;
    grid-template-columns: minmax(0, 1fr) auto;
    column-gap: 8px;
    line-height: 17px;
  }
  .chain h3 {
    grid-area: 1 / 2;
    color: var(--vscode-descriptionForeground);
    font-size: 10px;
    font-weight: normal;
  }
  .chain .quiet {
    grid-column: 1 / -1;
    font-size: 12px;
  }
  .chain li:not(:last-child)::before {
    position: absolute;
    inset: 19px auto 3px 7.5px;
    border-left: 1px solid var(--vscode-tree-indentGuidesStroke);
    content: '';
  }
  .onward {
    display: flex;
    flex-wrap: wrap;
    column-gap: 12px;
    margin: -6px 0 8px 24px;
    font-size: 12px;
  }
  .note {
    display: grid;
    grid-template-columns: 16px minmax(0, 1fr);
    gap: 8px;
    margin-top: 8px;
    padding: 6px 8px;
    border: 1px solid var(--line);
    border-radius: 4px;
    background: var(--vscode-textBlockQuote-background);
  }
  pre {
    max-height: 14em;
    margin: 6px 0 0;
    padding: 4px 8px;
    overflow-y: auto;
    border: 1px solid var(--line);
    border-radius: 4px;
    background: var(--vscode-textCodeBlock-background);
    font: inherit;
    font-size: 12px;
  }
  h4 {
    margin: 6px 0 -3px;
    font-size: 12px;
    font-weight: normal;
  }
  .transcript {
    padding-bottom: 10px;
    border-bottom: 1px solid var(--line);
  }
  .transcript,
  .concealed,
  details {
    margin-top: 8px;
    padding-top: 8px;
    border-top: 1px solid var(--line);
  }
  aside section vscode-button,
  dl {
    margin-top: 6px;
  }
  summary {
    display: flex;
    gap: 2px;
    align-items: center;
    margin-left: -4px;
    cursor: pointer;
  }
  details[open] summary .codicon {
    rotate: 90deg;
  }
  dl {
    display: grid;
    grid-template-columns: 84px minmax(0, 1fr);
    gap: 3px 8px;
    align-items: baseline;
    font-size: 12px;
  }
  @media (max-width: 720px) {
    .records {
      flex-direction: column;
    }
    aside {
      width: auto;
      height: 62%;
      border-top: 1px solid var(--line);
      border-left: 0;
    }
    main:has(aside) .picture {
      display: none;
    }
  }
`;
