/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GMP_STAT_H
#define GMP_STAT_H

#include <linux/proc_fs.h>

/* Creates the stat file in @dir. It goes when the directory does. */
int gmp_stat_init(struct proc_dir_entry *dir);

#endif
