import { css } from 'lit';

export const picture = css`
  .picture {
    display: flex;
    flex: none;
    flex-direction: column;
    max-height: 38vh;
  }
  curfew-lanes {
    display: block;
    overflow-y: auto;
  }
  .axis,
  .lane {
    display: grid;
    grid-template: 'name track standing' / clamp(110px, 22%, 260px) minmax(0, 1fr) 124px;
    column-gap: 8px;
    align-items: center;
    padding: 0 var(--gutter);
  }
  .axis {
    position: sticky;
    top: 0;
    background: var(--vscode-editor-background);
  }
  .axis text {
    fill: var(--vscode-descriptionForeground);
    font-size: 11px;
  }
  .lane:hover {
    background: var(--vscode-list-hoverBackground);
  }
  .name,
  .standing {
    display: flex;
    flex-direction: column;
    min-width: 0;
    line-height: 16px;
  }
  .name {
    grid-area: name;
    align-items: stretch;
  }
  .standing {
    grid-area: standing;
    align-items: end;
    white-space: nowrap;
  }
  .name > .quiet,
  .standing > :not(:first-child) {
    font-size: 12px;
  }
  .alarm {
    display: flex;
    gap: 4px;
    align-items: center;
    font-weight: 600;
  }
  .alarm .codicon[class*='codicon-'] {
    font-size: 13px;
  }
  .track {
    grid-area: track;
    cursor: crosshair;
    touch-action: pan-y;
    user-select: none;
  }
  .track.pointing {
    cursor: pointer;
  }
  .track svg {
    display: block;
    width: 100%;
  }
  .grid {
    stroke: var(--vscode-tree-inactiveIndentGuidesStroke);
  }
  .bar {
    fill: color-mix(in srgb, var(--vscode-foreground) 14%, var(--vscode-editor-background));
    stroke: var(--vscode-contrastBorder, color-mix(in srgb, var(--vscode-foreground) 26%, transparent));
  }
  .bar.live {
    fill: color-mix(in srgb, var(--vscode-charts-blue) 22%, var(--vscode-editor-background));
    stroke: color-mix(in srgb, var(--vscode-charts-blue) 70%, transparent);
  }
  .bar.erased {
    fill: none;
    stroke: var(--vscode-descriptionForeground);
    stroke-dasharray: 2 2;
  }
  .left {
    fill: none;
    stroke: var(--vscode-charts-blue);
    stroke-dasharray: 2 3;
  }
  .wait {
    stroke: var(--vscode-descriptionForeground);
    stroke-dasharray: 1 3;
    stroke-width: 2;
  }
  .after {
    stroke: currentColor;
    stroke-dasharray: 4 3;
    stroke-width: 2;
  }
  .fill {
    fill: currentColor;
  }
  .stroke,
  .cut-out {
    fill: none;
    stroke: currentColor;
    stroke-width: 1.6;
  }
  .cut-out {
    stroke: var(--vscode-editor-background);
  }
  .ring {
    fill: none;
    stroke: var(--vscode-focusBorder);
    stroke-width: 1.5;
  }
  .brush {
    fill: color-mix(in srgb, var(--vscode-focusBorder) 18%, transparent);
    stroke: var(--vscode-focusBorder);
  }
  .legend {
    display: flex;
    flex: 1;
    flex-wrap: wrap;
    gap: 0 10px;
    font-size: 11px;
  }
  .legend li {
    display: flex;
    gap: 2px;
    align-items: center;
    white-space: nowrap;
  }
  .legend svg {
    scale: 0.8;
  }
  @media (max-width: 560px) {
    .axis,
    .lane {
      grid-template: 'name standing' 'track track' / minmax(0, 1fr) auto;
    }
    .standing {
      flex-wrap: wrap;
      justify-content: end;
      max-width: 55vw;
    }
    .name,
    .standing {
      flex-direction: row;
      gap: 6px;
      align-items: baseline;
      padding-top: 4px;
    }
    .whose {
      flex: none;
      max-width: 100%;
    }
    .alarm {
      align-self: end;
    }
    .legend {
      display: none;
    }
  }
`;
