// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The entry point of each command. It returns the exit status.
#pragma once

#include "util/command.hpp"

int bridge_command(const Arguments &arguments);
int capture_command(const Arguments &arguments);
int doctor_command(const Arguments &arguments);
int exec_command(const Arguments &arguments);
int extract_command(const Arguments &arguments);
int flows_command(const Arguments &arguments);
int gen_command(const Arguments &arguments);
int lang_check_command(const Arguments &arguments);
int lang_list_command(const Arguments &arguments);
int lang_load_command(const Arguments &arguments);
int lang_run_command(const Arguments &arguments);
int lang_show_command(const Arguments &arguments);
int record_command(const Arguments &arguments);
int serve_command(const Arguments &arguments);
int set_add_command(const Arguments &arguments);
int set_del_command(const Arguments &arguments);
int set_list_command(const Arguments &arguments);
int set_load_command(const Arguments &arguments);
int status_command(const Arguments &arguments);
int top_command(const Arguments &arguments);
int tune_command(const Arguments &arguments);
