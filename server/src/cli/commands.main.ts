import { exportCommand } from '../features/exports/cli/export';
import { auditStatusCommand, streamCommands, witnessCommands } from '../features/exports/cli/outlets';
import { ledgerRecoveryCommands, storeRecoveryCommands } from '../features/recovery/cli/commands';
import { reportCommand } from '../features/report/cli/report';
import { captureCommands } from '../features/retention/cli/captures';
import { holdCommands } from '../features/retention/cli/holds';
import { retentionCommands } from '../features/retention/cli/policy';
import { trackerCommands } from '../features/trackers/cli/commands';
import { approvalCommands } from './commands/approvals';
import { approverCommands } from './commands/approvers';
import { auditCommands } from './commands/audit';
import { brokerCommands } from './commands/broker';
import { callCommands } from './commands/calls';
import { credentialCommands } from './commands/credentials';
import { endingCommands, finishCommand } from './commands/endings';
import { grantCommands } from './commands/grants';
import { mcpCommand, runCommand } from './commands/launch';
import { logCommands } from './commands/log';
import { presetCommands } from './commands/presets';
import { remoteCommands } from './commands/remote';
import { requestCommands } from './commands/requests';
import { reviewCommands } from './commands/review';
import { roleCommands } from './commands/roles';
import { setUpCommands } from './commands/set-up';
import { targetCommands } from './commands/targets';
import { tokenCommands } from './commands/tokens';
import { withCurlJson } from './curl';
import { type CommandGroup, runProgram } from './program';

/** Every command, in the order that help lists them. A heavy one loads its work with `import('./NAME.main')`. */
const commands: Record<string, CommandGroup[]> = {
  'Setting up': [brokerCommands, targetCommands, credentialCommands, presetCommands, setUpCommands],
  'For an agent': [requestCommands, callCommands, mcpCommand, finishCommand],
  Deciding: [approvalCommands],
  Ending: [endingCommands, trackerCommands],
  Evidence: [
    reportCommand,
    grantCommands,
    logCommands,
    auditCommands,
    auditStatusCommand,
    exportCommand,
    witnessCommands,
    streamCommands,
    ledgerRecoveryCommands,
    reviewCommands,
    retentionCommands,
    holdCommands,
    captureCommands,
  ],
  'People and agents': [runCommand, approverCommands, roleCommands, tokenCommands, remoteCommands],
  Recovering: [storeRecoveryCommands],
};

export const main = (words: string[]): Promise<void> => runProgram(commands, withCurlJson(words));
