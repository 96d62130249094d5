import { approvalCommands } from './commands/approvals';
import { approverCommands } from './commands/approvers';
import { auditCommands } from './commands/audit';
import { auditStatusCommand } from '../features/exports/cli/status';
import { brokerCommands } from './commands/broker';
import { callCommands } from './commands/calls';
import { connectCommand } from './commands/connect';
import { captureCommands } from '../features/retention/cli/captures';
import { credentialCommands } from './commands/credentials';
import { demoCommand } from './commands/demo';
import { doctorCommand } from './commands/doctor';
import { endingCommands } from './commands/endings';
import { exportCommand } from '../features/exports/cli/export';
import { grantCommands } from './commands/grants';
import { holdCommands } from '../features/retention/cli/holds';
import { logCommands } from './commands/log';
import { mcpCommand } from './commands/mcp';
import { presetCommands } from './commands/presets';
import { ledgerRecoveryCommands, storeRecoveryCommands } from '../features/recovery/cli/commands';
import { remoteCommands } from './commands/remote';
import { requestCommands } from './commands/requests';
import { retentionCommands } from '../features/retention/cli/policy';
import { reviewCommands } from './commands/review';
import { roleCommands } from './commands/roles';
import { runCommands } from './commands/run';
import { streamCommands } from '../features/exports/cli/streams';
import { targetCommands } from './commands/targets';
import { tokenCommands } from './commands/tokens';
import { trackerCommands } from '../features/trackers/cli/commands';
import { witnessCommands } from '../features/exports/cli/witnesses';
import { type CommandGroup, runProgram } from './program';

/** Every command, in the order that help lists them. A heavy one loads its work with `import('./NAME.main')`. */
const commands: CommandGroup[] = [
  brokerCommands,
  targetCommands,
  credentialCommands,
  presetCommands,
  connectCommand,
  doctorCommand,
  demoCommand,
  requestCommands,
  callCommands,
  mcpCommand,
  approvalCommands,
  endingCommands,
  trackerCommands,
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
  runCommands,
  approverCommands,
  roleCommands,
  tokenCommands,
  remoteCommands,
  storeRecoveryCommands,
];

export const main = (words: string[]): Promise<void> => runProgram(commands, words);
