import { css } from 'lit';

export const list = css`
  .records {
    --row-height: 22px;
    display: flex;
    flex: 1;
    min-height: 0;
    border-top: 1px solid var(--line);
  }
  .listing,
  curfew-list {
    position: relative;
    display: flex;
    flex: 1;
    flex-direction: column;
    min-width: 0;
    min-height: 0;
  }
  .listing {
    container-type: inline-size;
  }
  .listing footer {
    border-top: 1px solid var(--line);
  }
  .rows {
    flex: 1;
    /* The virtualizer sets its own on the element. */
    min-height: 0 !important;
  }
  .rows,
  .columns {
    scrollbar-gutter: stable;
  }
  .row {
    display: grid;
    box-sizing: border-box;
    grid-template-columns: var(--time, 88px) minmax(0, 1fr) 172px minmax(60px, 7%) minmax(68px, 8%);
    column-gap: 12px;
    width: 100%;
    height: var(--row-height);
    padding: 0 4px 0 var(--gutter);
    contain: strict;
    line-height: 22px;
    cursor: pointer;
    user-select: none;
  }
  .dated {
    --time: 140px;
  }
  .columns {
    flex: none;
    margin-top: 3px;
    overflow: hidden;
    font-weight: 600;
    cursor: default;
  }
  .time {
    font-variant-numeric: tabular-nums;
  }
  .what {
    display: flex;
    gap: 6px;
    align-items: center;
    min-width: 0;
  }
  .what .cut ~ .codicon[class*='codicon-'] {
    font-size: 14px;
  }
  .what .event {
    margin-right: 4px;
  }
  .badges {
    display: flex;
    flex: none;
    gap: 4px;
    align-items: center;
  }
  .badge {
    padding: 0 5px;
    border: 1px solid;
    border-radius: 3px;
    font-size: 11px;
    font-weight: 600;
    line-height: 14px;
  }
  .badge-quiet {
    border-color: var(--line);
    font-weight: normal;
  }
  .badge-write {
    border-color: var(--write);
    background: var(--write);
    color: var(--vscode-editor-background);
  }
  .badge-approval {
    border-color: var(--vscode-charts-purple);
    color: var(--vscode-foreground);
  }
  .marked {
    --mark: var(--vscode-charts-purple);
    box-shadow: inset 3px 0 var(--mark);
    background: color-mix(in srgb, var(--mark) 9%, transparent);
  }
  .marked-write {
    --mark: var(--write);
  }
  .rows .row:hover {
    background: var(--vscode-list-hoverBackground);
    outline: 1px dashed var(--vscode-contrastActiveBorder, transparent);
    outline-offset: -1px;
  }
  .alarming {
    background: color-mix(in srgb, var(--vscode-errorForeground) 10%, transparent);
  }
  .alarming .event,
  .alarming .result {
    font-weight: 600;
  }
  .rows .row[aria-selected='true'] {
    background: var(--vscode-list-inactiveSelectionBackground);
    outline: 1px dotted var(--vscode-contrastActiveBorder, transparent);
    outline-offset: -1px;
  }
  .rows:focus .row[aria-selected='true'] {
    background: var(--vscode-list-activeSelectionBackground);
    color: var(--vscode-list-activeSelectionForeground);
    outline: 1px solid var(--vscode-list-focusAndSelectionOutline, var(--vscode-list-focusOutline));
  }
  .row[aria-selected='true'] .quiet,
  .alarming .quiet,
  .marked .quiet,
  .rows:focus .row[aria-selected='true'] .badge-approval,
  .rows:focus .row[aria-selected='true'] [class*='tone-'] {
    color: inherit;
  }
  .rows[aria-activedescendant]:has([aria-selected='true']) {
    outline: none;
  }
  .fresh {
    position: absolute;
    top: 30px;
    left: 50%;
    translate: -50%;
    box-shadow: 0 2px 8px var(--vscode-widget-shadow);
  }
  .empty {
    flex: 1;
    padding: 12px var(--gutter);
  }
  @container (max-width: 760px) {
    .row {
      grid-template-columns: var(--time, 88px) minmax(0, 1fr) minmax(56px, 22%);
      column-gap: 8px;
    }
    .task,
    .actor {
      display: none;
    }
    /* The command needs the room, so this shrinks to the lanes' mark for an approval. */
    .row .badge-approval {
      width: 8px;
      height: 8px;
      margin: 0 3px;
      padding: 0;
      overflow: hidden;
      background: var(--vscode-charts-purple);
      font-size: 0;
      rotate: 45deg;
    }
  }
  @media (max-width: 560px) {
    .records {
      --row-height: 38px;
    }
    .row {
      grid-template: 'what what' 19px 'time result' 16px / auto minmax(0, 1fr);
      padding-top: 1px;
      line-height: 17px;
    }
    .columns {
      display: none;
    }
    .what {
      grid-area: what;
    }
    .time {
      grid-area: time;
      margin-left: 22px;
      font-size: 12px;
    }
    .result {
      grid-area: result;
      font-size: 12px;
    }
    .row .badges {
      position: absolute;
      right: 4px;
      bottom: 2px;
    }
  }
`;
